"""Users, doors and keys on disk."""
