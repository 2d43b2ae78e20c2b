"""A project folder: making and updating one, running its stages, and sweeps."""
