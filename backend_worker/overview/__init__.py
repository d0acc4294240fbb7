"""What needs attention, across all of a user's homes."""
