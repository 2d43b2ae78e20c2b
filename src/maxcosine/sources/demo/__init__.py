"""A small generated language that stands in for SNLI and the word vectors, with no network."""
