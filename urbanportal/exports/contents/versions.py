"""The model version that an export is read from."""

from regions.errors import UserError
from regions.models import City
from training.models import ModelVersion


def chosen_version(city: City, number: int | None) -> ModelVersion | None:
    """The live one unless a number is given. An export looks it up once, so that publishing cannot mix two."""
    if number is None:
        return city.versions.filter(live__isnull=False).first()
    found = city.versions.filter(number=number).first()
    if found is None:
        raise UserError(f"{city.title} has no model version {number}.")
    return found


def split_name(fold: int | None) -> str:
    return "unlabelled" if fold is None else f"fold-{fold}"
