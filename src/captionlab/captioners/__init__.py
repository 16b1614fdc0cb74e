"""The protocol that every captioner follows, and each kind of captioner. None knows of fusion."""
