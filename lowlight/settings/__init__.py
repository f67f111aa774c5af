"""Typed settings: composing them, building objects from them, a run's identity, and who owns a folder."""
