"""The app: one collection of items, its labels, and the model that learns from them."""
