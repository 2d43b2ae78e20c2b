"""A project folder: making and updating one, and running its stages under either engine."""
