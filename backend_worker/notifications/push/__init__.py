"""Web Push: messages to the browsers of a home's people, through the outbox."""
