"""Device types that users define."""
