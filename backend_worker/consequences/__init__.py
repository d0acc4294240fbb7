"""What a deletion or a change would do to other things. Asking changes nothing."""
