"""Deleting accounts, homes and rooms, with everything that depends on them."""
