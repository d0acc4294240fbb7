"""What every service shares: typed messages, device types, errors, settings and the bus."""
