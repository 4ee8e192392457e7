"""Drives the workbench in Chromium, against a real server."""
