"""The way back from predictions to SDK samples, and the way in for sentences without labels."""
