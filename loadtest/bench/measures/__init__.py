"""A module per measure, found by import."""
