"""ContextBuddy's simulation: analysts who learn by reinforcement, an assistant that imitates them, and their team."""
