"""Retinex-Net."""
