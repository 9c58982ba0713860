"""Judging filters from what they recorded."""
