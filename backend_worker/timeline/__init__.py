"""What happened in a home, and why."""
