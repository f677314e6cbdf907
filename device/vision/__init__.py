"""Frames to face to mouth track to utterances."""
