"""The REST API, the live socket and the browser app. Stateless; no database access."""
