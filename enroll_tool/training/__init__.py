"""Takes and decoys to a profile."""
