"""The path of an event, and the Faust agents that carry it."""
