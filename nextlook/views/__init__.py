"""What the console shows: one module for each view, with the typed answer and the reads behind it."""
