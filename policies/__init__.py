"""The classifier, the context policy, evidence, batch ranking and analyst skill. No I/O, no torch."""
