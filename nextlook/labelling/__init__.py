"""Batches for analysts, and the verdicts and traces that come back."""
