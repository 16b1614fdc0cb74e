"""`mhcg_tuned`: the game with the changes that docs/fusion.md describes."""
