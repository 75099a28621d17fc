"""Simulated streams and experiments."""
