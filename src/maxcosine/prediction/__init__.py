"""An exported model and prediction with it. This is all that the light install runs."""
