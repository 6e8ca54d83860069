"""Small things that every layer shares: errors, files, hardware, progress and rows."""
