"""Checks that need more than Python and make, or more than a moment."""
