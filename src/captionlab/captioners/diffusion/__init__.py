"""The diffusion captioner, with and without a classifier (Hirano and Kobayashi)."""
