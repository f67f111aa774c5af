"""Image files in and out, and their pixels as tensors."""
