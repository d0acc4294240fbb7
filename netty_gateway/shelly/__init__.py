"""Shelly Gen2 and later, through their outbound WebSocket."""
