"""Which device does the work, and whether a card can be trusted."""
