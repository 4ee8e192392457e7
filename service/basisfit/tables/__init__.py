"""Columns from JSON, arrays, data frames and files."""
