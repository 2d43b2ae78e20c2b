"""The exported model: its format, its card, and scoring files with it."""
