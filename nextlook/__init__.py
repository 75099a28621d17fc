"""The command line, settings, HTTP API and analyst console."""
