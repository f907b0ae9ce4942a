from regions.models.cities import City, District, Import, Region
from regions.models.imagery import Image, Mosaic, Photo, TakenDownPhoto
from regions.models.values import CityIndicator, Indicator, Observation, Place

__all__ = [
    "City",
    "CityIndicator",
    "District",
    "Image",
    "Import",
    "Indicator",
    "Mosaic",
    "Observation",
    "Photo",
    "Place",
    "Region",
    "TakenDownPhoto",
]
