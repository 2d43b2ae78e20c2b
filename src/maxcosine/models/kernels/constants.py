"""Adam's settings, which every kernel shares."""

BETAS = (0.9, 0.999)
EPSILON = 1e-8
