"""Homes, rooms, and who may do what in them."""
