"""Loads real servers on loopback, with a bounded number of requests. Linux only."""
