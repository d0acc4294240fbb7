"""The worker's side of STOMP: queues, home events kept in them, and replies to commands."""
