"""Looking after a deployment: setting up, retention, disk, backup, dead letters and erasure."""
