"""The layouts that a dataset may have, one a file."""
