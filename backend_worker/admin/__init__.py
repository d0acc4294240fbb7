"""What an operator sees and changes: cluster status, metrics, log levels and dead letters."""
