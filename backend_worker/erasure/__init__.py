"""Deleting an account, with every trace of it."""
