"""The parts of `python scripts/race_optimizers.py`."""
