"""Every use case once. Functions return data and report progress, and print nothing."""
