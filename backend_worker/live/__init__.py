"""Snapshots and leases for live views."""
