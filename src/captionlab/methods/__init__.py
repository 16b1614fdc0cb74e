"""Ways to make captioners from captioners."""
