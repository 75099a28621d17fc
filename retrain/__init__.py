"""Fitting, simulated analysts, imitation and the gate."""
