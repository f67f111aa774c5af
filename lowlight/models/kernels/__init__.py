"""Fast forms of common layers."""
