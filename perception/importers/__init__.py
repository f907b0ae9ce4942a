"""Human labels from files."""
