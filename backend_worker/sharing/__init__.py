"""Members of a home, invitations, and what follows when someone leaves."""
