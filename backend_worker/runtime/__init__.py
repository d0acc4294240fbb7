"""How a call becomes a transaction: batching, retries, idempotency, events and heartbeats."""
