"""What people run: the command, launchers, simulators, bridges and the device client."""
