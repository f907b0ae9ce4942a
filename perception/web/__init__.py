"""The pages and API of perception."""
