"""Caption scores and their intervals."""
