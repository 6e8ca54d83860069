"""Items and their features on disk: manifests, the feature store, the Vine layouts, splits."""
