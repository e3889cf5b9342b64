"""Checks that run too long for the tests. They fork, so they need Linux or macOS."""
