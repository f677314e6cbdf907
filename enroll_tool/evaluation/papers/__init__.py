"""The two papers' methods as published, for comparison. No door runs them."""
