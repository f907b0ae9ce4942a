from itertools import groupby
from operator import itemgetter
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from perception.models import Vote
from regions.models import City
from urbanportal.exports.contents.subjects import photo_credits, photos_inside
from urbanportal.exports.table import Box, Menu, Row, Selection, Table, names_menu, only_named, without_index


class Votes(Table):
    """No voter, day or order of arrival: with any of them, one person's votes could be picked out."""

    name = "votes"
    title = "Votes"
    summary = "Which of two photos people picked, imported or from a survey. Nothing in it tells who voted, or when."
    choices = ("bbox", "category")
    formats = ("csv", "parquet")
    when_empty = "An admin can import votes or open a survey."
    columns = {
        "left_id": "string",
        "right_id": "string",
        "winner": "string",
        "category": "string",
        "ballot": "string",
        "source": "string",
    }

    def __init__(self, city: City, selection: Selection) -> None:
        super().__init__(city, selection)
        votes = only_named(city.votes.all(), "category", selection.category)
        categories = list(votes.values_list("category_id", flat=True).distinct())
        self.votes = without_index(Vote.objects.all(), "category_id", categories)

    def subjects(self) -> QuerySet[Any]:
        return self.city.photos.filter(Exists(self.votes.filter(left=OuterRef("pk"))))

    def inside(self, box: Box) -> Q:
        return photos_inside(box)

    def rows(self, keys: list[int]) -> list[Row]:
        fields = ("left__code", "right__code", "winner", "category__name", "imported")
        found = self.votes.filter(left__in=keys).order_by("left__pk", *fields[1:]).values_list(*fields)
        return [
            {
                "left_id": left,
                "right_id": right,
                "winner": winner,
                "category": category,
                # Tells two people who agree from one who clicked twice, when the file is imported again.
                "ballot": f"{left}#{number}",
                "source": "imported" if imported else "survey",
            }
            for _, votes in groupby(found, itemgetter(0))
            for number, (left, right, winner, category, imported) in enumerate(votes, 1)
        ]

    def menus(self) -> dict[str, Menu]:
        return names_menu(self.city.votes.all(), "category")

    def provenance(self) -> dict[str, Any]:
        return {"credits": photo_credits(self.city)}
