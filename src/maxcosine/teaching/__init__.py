"""A pretrained model labels pairs, for a small one to learn from."""
