"""`captionlab plan`: what a run would do, and about what it would cost."""
