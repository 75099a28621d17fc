"""The analysts' work in the store: the queue, stacks, claims and feedback."""
