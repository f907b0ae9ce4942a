"""One file for each kind of input. An importer is a plain function that returns a report."""
