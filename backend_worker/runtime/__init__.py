"""How a call becomes a transaction: batching, authentication, retries and remembered results."""
