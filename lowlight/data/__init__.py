"""Pairs, splits, downloads and batches."""
