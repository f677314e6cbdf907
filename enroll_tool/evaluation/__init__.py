"""Protocol, metrics, the papers' methods and the report."""
