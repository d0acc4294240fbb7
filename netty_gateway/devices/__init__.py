"""Devices: their sessions and uplink, which every adapter shares, and the JSON-RPC adapter."""
