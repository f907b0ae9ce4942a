"""What is observed: cities and who may see them, regions, imagery, photos, values and places."""
