"""The commands. They are thin, import what they need when they run, and alone print."""
