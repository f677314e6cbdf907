"""Utterance and profiles to verdict: pure functions over arrays."""
