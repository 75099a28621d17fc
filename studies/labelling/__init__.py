"""Simulated analysts who label in batches, and the EDIG paper's experiments with them."""
