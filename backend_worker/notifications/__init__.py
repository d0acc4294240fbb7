"""What a home tells its people and other programs: notifications, ntfy and webhooks."""
