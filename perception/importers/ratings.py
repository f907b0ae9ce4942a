"""Import per-photo human ratings: an id, then a column for each category."""

from pathlib import Path

import pandas as pd

from perception.importers.matching import match_categories, match_photos, photo_keys, save_categories
from perception.models import Rating
from regions.errors import UserError
from regions.importers import cells
from regions.importers.columns import LATITUDE, LONGITUDE, find_column, row_names
from regions.importers.photo_table import FILE, HEADING
from regions.importers.report import Report
from regions.importers.saving import insert_rows, recording
from regions.importers.tables import read_table
from regions.models import City
from regions.progress import Progress, no_progress

ID = ["id", *FILE, "location_id"]
NOT_RATINGS = [*ID, *LATITUDE, *LONGITUDE, *HEADING, "year", "voter_id", "rater_id", "rater", "region_id"]


def import_ratings(
    city: City,
    path: Path | str,
    *,
    layer: str | None = None,
    crs: str | None = None,
    replace: bool = False,
    progress: Progress = no_progress,
) -> Report:
    """Blanks are missing, and a photo with several rows gets their mean. ``replace`` first removes the city's ratings
    in the file's categories. Ratings have no position, so ``crs`` changes nothing."""
    report = Report("ratings", Path(path).name)
    progress(f"Reading {report.source}", 0, 0)
    values = _read_ratings(read_table(path, report, layer), photo_keys(city), report)
    categories = match_categories(list(values.columns))
    report.skip_all((f"column {c}" for c in values.columns if c not in categories), "name it in Latin letters")
    if len({category.name for category in categories.values()}) < len(categories):
        raise UserError(f"Two columns of {report.source} name the same category. Keep one.")
    if not categories:
        raise report.failure(f"{report.source} has no rating that can be used.")

    with recording(city, report) as record:
        save_categories(list(categories.values()), report)
        for column, category in categories.items():
            stored = Rating.objects.filter(photo__city=city, category=category)
            if replace:
                report.replaced += stored.delete()[0]
            given = values[column].dropna()
            old = given.index.to_series().map(dict(stored.values_list("photo", "value"))).astype(float)
            differing = city.photos.filter(pk__in=given.index[old.notna() & (old != given)].tolist())
            report.skip_all((f"{category.name} of {p}" for p in differing), "has another value; --replace changes it")
            report.unchanged += int((old == given).sum())
            report.added += int(old.isna().sum())
            new = given[old.isna()].rename("value").reset_index()
            insert_rows(Rating, new, category_id=category.pk, imported_id=record.pk)
    return report


def _read_ratings(table: pd.DataFrame, keys: dict[str, int], report: Report) -> pd.DataFrame:
    """One row a photo, indexed by its key, and one column for each of the file's that holds ratings."""
    if table.columns.duplicated().any():
        raise UserError(f"Two columns of {report.source} have the same name. Rename one.")
    named = find_column(table, ID) or table.columns[0]
    photos = match_photos(table[named], keys)
    report.skip_all(row_names(table[photos.isna()]), "no such photo")
    others = {named, *(find_column(table, [name]) for name in NOT_RATINGS)}
    values = {}
    for column in table.columns.drop(named):
        filled = photos.notna() & ~cells.is_blank(table[column])
        numbers = None if column in others else cells.numbers(table, column)[filled]
        if numbers is None or numbers.count() * 2 <= filled.sum():
            report.note(f"The column {column} holds no ratings, and was left out.")
            continue
        report.skip_all((f"{column} in {row}" for row in row_names(numbers[numbers.isna()])), "not a number")
        values[column] = numbers
    photos = photos.dropna()
    report.note_all(photos[photos.duplicated()].unique().tolist(), "Photos with several rows, which were averaged")
    return pd.DataFrame(values, index=photos.index).groupby(photos.map(keys).astype(int).rename("photo_id")).mean()
