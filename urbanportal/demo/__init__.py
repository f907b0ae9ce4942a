"""The demo town: generated files, put through the real importers and jobs."""
