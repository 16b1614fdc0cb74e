"""The studies that `captionlab train` and `captionlab fuse` write for themselves."""
