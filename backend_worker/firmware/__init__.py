"""Firmware images, and rolling them out."""
