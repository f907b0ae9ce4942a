"""Captions that an image supports: prompts, scores and refinement."""
