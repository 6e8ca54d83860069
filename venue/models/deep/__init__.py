"""The deep tree-regularised model."""
