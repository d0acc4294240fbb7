"""Automations: what starts them, and their runs."""
