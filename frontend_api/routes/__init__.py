"""The REST API, a module per feature. A route turns HTTP into one call, and does no more."""
