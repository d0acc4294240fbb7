"""Records what happened in a home, and why. `views/timeline.py` reads it."""
