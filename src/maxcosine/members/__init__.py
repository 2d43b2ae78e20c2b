"""A member's life: its key, its training, the store and its record."""
