"""Image files, pairs, the LOL download, and batches of crops."""
