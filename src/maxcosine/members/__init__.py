"""A member's life: its key, its training, the store, its record and its adoption."""
