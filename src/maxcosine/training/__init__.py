"""The numbers of training. All of this package is in a member's key, so it holds no files or messages."""
