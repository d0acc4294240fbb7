"""Long-lived connections: devices and STOMP clients. Stateless; no database access."""
