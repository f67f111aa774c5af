"""Retinex+."""
