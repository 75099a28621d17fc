"""Which events go into a batch, and what the verdicts on them are worth."""
