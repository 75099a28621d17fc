"""When a profile is trained, and which of its bundles is live."""
