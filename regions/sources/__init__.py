"""One file for each open-data service."""
