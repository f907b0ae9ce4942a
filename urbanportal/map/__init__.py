"""The map page and the API that it reads."""
