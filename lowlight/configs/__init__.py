"""Hydra configs. The `configs` link in a checkout points here."""
