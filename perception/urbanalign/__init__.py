"""The UrbanAlign method on arrays. Imports neither Django nor the geo libraries."""
