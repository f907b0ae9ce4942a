"""Pretrained models behind small interfaces. Imports neither Django nor the geo libraries."""
