"""The platform's own state: processes, log levels and dead letters."""
