"""`venue serve`: a prediction service, and with data an app to label it."""
