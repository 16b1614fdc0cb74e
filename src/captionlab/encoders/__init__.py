"""Frozen image and text towers, and the feature store."""
