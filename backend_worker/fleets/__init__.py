"""A maker's batches of units: making, claiming and supporting them."""
