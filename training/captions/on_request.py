"""Caption one region while a planner waits."""

from regions.models import Region
from training.captions.recipe import Recipe
from training.captions.targets import Target, photo_targets, satellite_targets
from training.captions.writing import caption_targets
from training.interactive import answers_pages

# Each takes seconds on a CPU, and searches wait in the same queue.
IMAGES_AT_ONCE = 4


def uncaptioned(region: Region) -> list[Target]:
    """The satellite image first. An image whose caption was rejected counts as done."""
    satellite = satellite_targets(Region.objects.filter(pk=region.pk))
    photos = photo_targets(region.photos.all()).get(region.pk, [])
    return [target for target in satellite + photos if target.recipe is None]


@answers_pages
def caption_region(region: int) -> None:
    """It looks again, since an earlier request may have done the work."""
    found = Region.objects.filter(pk=region).first()
    if found and (targets := uncaptioned(found)[:IMAGES_AT_ONCE]):
        caption_targets(found.city, targets, Recipe())
