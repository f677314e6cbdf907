"""What a door keeps on its card."""
