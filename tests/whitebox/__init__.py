"""Helpers that import the product, which those in `support` must not."""
