"""Events to feature rows, and context derived from the stream. No I/O."""
