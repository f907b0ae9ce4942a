"""Find things in a city: by name, in words, and by likeness."""
