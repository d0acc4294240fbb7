"""Devices: their types, sessions, reports and commands."""
