"""From labelled items to a model: their roles, the methods, tuning and checkpoints."""
