"""The admin's pages that take a city from a box or a file to a map."""
