"""From files and captions to shards: workers, batching and resuming, on one machine or on Ray."""
