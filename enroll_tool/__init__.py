"""What runs on the administrator's laptop."""
