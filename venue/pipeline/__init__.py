"""A model as one object: its featurizer, its answers, zero-shot, and saving."""
