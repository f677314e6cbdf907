"""Roster format, pairing, USB stick and USB cable."""
