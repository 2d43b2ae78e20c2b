"""The exported model: its folder, how it is gathered from a project, and prediction with it."""
