"""Least-squares fits with trustworthy error bars."""
