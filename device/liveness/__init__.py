"""The lamp's pattern and the face's response to it."""
