"""Recorded readings, and their export."""
