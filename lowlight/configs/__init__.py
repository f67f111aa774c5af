"""Hydra configs. The `configs` link in a checkout points here."""

from pathlib import Path

METHODS = {path.stem: path for path in sorted((Path(__file__).parent / "method").glob("*.yaml"))}
PROBLEMS = sorted(path.stem for path in (Path(__file__).parent / "problem").glob("*.yaml"))
