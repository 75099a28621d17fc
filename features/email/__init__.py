"""Email: several sources' records in, one pseudonymous email with its features out."""
