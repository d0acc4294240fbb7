"""Devices, their sessions and their reports."""
