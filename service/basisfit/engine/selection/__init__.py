"""Choosing a setting: which candidates there are, how they are scored, and which wins."""
