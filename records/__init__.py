"""The records that the other packages share: profiles, settings, verdicts and errors."""
