"""Completed tables, for any other analysis."""
