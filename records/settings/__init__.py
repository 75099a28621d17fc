"""Settings, one module for each section of nextlook.toml."""
