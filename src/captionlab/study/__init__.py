"""A whole study: its settings, and the systems that they stand for."""
