"""The laptop's end of the stick and the cable."""
