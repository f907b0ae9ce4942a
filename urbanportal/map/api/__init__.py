"""Everything that the map shows, open to whoever may see the city."""
