"""Slow work, done in steps that survive a crash."""
