"""Saving and resuming runs: the file's bytes, what they mean, and when they are written."""
