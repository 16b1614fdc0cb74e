"""Datasets: readers, splits, pictures and generated scenes."""
