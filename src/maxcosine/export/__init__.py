"""Makes an exported model from a project's members: its words, its graph and its card."""
