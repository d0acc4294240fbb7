"""Programs that run in the home and join another system's devices to the cloud, as a hub."""
