"""Drives the product from outside, as its users do. Imports none of its code."""
