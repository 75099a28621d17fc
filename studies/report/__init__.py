"""A study's report: one HTML file that needs no other, beside its results as JSON."""
