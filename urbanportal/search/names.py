"""Find a city's regions, districts and places by a part of their name."""

import unicodedata
from collections.abc import Iterable

import numpy as np

from regions.models import City
from urbanportal.search.kept import kept


def fold(text: str) -> str:
    """Without case, accents or apostrophes, which the two databases would each treat in their own way."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    if not letters.isascii():
        letters = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return " ".join(letters.replace("’", "").replace("'", "").split())


class Names:
    def __init__(self, kinds: dict[str, Iterable[tuple[int, str]]]) -> None:
        """Of equally good matches, an earlier kind comes first."""
        self.kinds = list(kinds)
        rows = [(order, key, fold(name)) for order, named in enumerate(kinds.values()) for key, name in named]
        self.orders = np.array([order for order, _, _ in rows], np.int8)
        self.keys = np.array([key for _, key, _ in rows], np.int64)
        self.names = np.array([name for _, _, name in rows], np.dtypes.StringDType())

    def find(self, query: str, limit: int) -> list[tuple[str, int]]:
        """Kind and primary key of names that hold every word: whole names, then starts of names or words, then rest."""
        query = fold(query)
        if not query:
            return []
        rows = np.arange(len(self.names))
        names = self.names
        for word in query.split():
            holds = np.strings.find(names, word) >= 0
            rows, names = rows[holds], names[holds]
        starts_word = np.strings.startswith(names, query) | (np.strings.find(names, f" {query}") >= 0)
        best = rows[np.lexsort((np.strings.str_len(names), self.orders[rows], ~starts_word, names != query))[:limit]]
        return [(self.kinds[self.orders[row]], int(self.keys[row])) for row in best]


@kept()
def city_names(city: City) -> Names:
    return Names(
        {
            "district": city.districts.order_by("pk").values_list("pk", "name"),
            "place": city.places.exclude(name="").order_by("pk").values_list("pk", "name"),
            "region": city.regions.order_by("pk").values_list("pk", "code"),
        }
    )
