"""The forms that make a city, fetch for it and say who sees it."""

from itertools import count
from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db import transaction
from django.utils.text import slugify

from regions.models import City
from regions.option_names import LABELS, in_form_words
from regions.sources.catalogue import SOURCES
from training.runner.launch import launch
from urbanportal.cities.upload_forms import MAP_FILES, crs_field, layer_field, optional
from urbanportal.cities.uploads import FilesField, store_files

EDGES = ("west", "south", "east", "north")
METHODS = {
    "box": ("Draw a box", "The quickest start. It is cut into squares of 1 km."),
    "boundary": ("Upload a boundary", "The city's outline, which is cut into squares of 1 km."),
    "regions": ("Upload your own regions", "Such as census tracts, which are used as they are."),
    "reference": ("No map", "A reference collection: photos that people have voted on or rated."),
}


def _edge(limit: int) -> forms.FloatField:
    return forms.FloatField(min_value=-limit, max_value=limit, required=False)


def free_name(title: str) -> str:
    """A short name for addresses and commands, which no city has yet."""
    stem = slugify(title)[:50].strip("-_") or "city"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if not City.objects.filter(name=name).exists())


class NewCityForm(forms.Form):
    title = forms.CharField(label="Name", max_length=200, help_text="As the map shows it, such as São Paulo.")
    method = forms.ChoiceField(choices=[(key, label) for key, (label, _) in METHODS.items()], initial="box")
    west, south, east, north = _edge(180), _edge(90), _edge(180), _edge(90)
    files: Any = FilesField(label="File", help_text=f"Polygons as {MAP_FILES}.", required=False)
    crs = crs_field()
    layer = layer_field()
    id_column = optional(LABELS["id-column"], "For your own regions: the one with their ids, unless it is called id.")

    def groups(self) -> dict[str, dict[str, list[forms.BoundField]]]:
        names = {"name": ["title"], "edges": EDGES, "files": ["files"], "folded": ["crs", "layer", "id_column"]}
        return {group: {"visible_fields": [self[name] for name in fields]} for group, fields in names.items()}

    def clean(self) -> None:
        given = self.cleaned_data
        if self.errors:
            return
        if given["method"] == "box" and any(given[edge] is None for edge in EDGES):
            raise forms.ValidationError("Draw a box on the map, or type its four edges.")
        if given["method"] in ("boundary", "regions") and not given["files"]:
            raise forms.ValidationError("Choose the file to upload.")

    def create(self) -> tuple[City, str]:
        """The new, private city, and what to tell its maker. A wrong box raises UserError and leaves nothing."""
        given = self.cleaned_data
        name, title, method = free_name(given["title"]), given["title"], given["method"]
        if method == "reference":
            return City.objects.create(name=name, title=title, is_reference=True), "The collection is ready for photos."
        if method == "box":
            from regions.importers.cities import add_city

            report = add_city(name, title=title, bbox=[given[edge] for edge in EDGES])
            return City.objects.named(name), in_form_words(str(report))
        options = {"crs": given["crs"], "layer": given["layer"], "column": given["id_column"]}
        stored = store_files(given["files"])
        with transaction.atomic():
            city = City.objects.create(name=name, title=title)
            launch("import", city, {"data": method, "files": stored, **options})
        return city, f"{title} is added. Its regions come from the file that you sent."


class FetchForm(forms.Form):
    sources = forms.MultipleChoiceField(error_messages={"required": "Choose at least one source."})
    photos_per_region = forms.IntegerField(
        initial=4, min_value=1, max_value=64, help_text="More give steadier scores, and take longer to fetch and build."
    )
    imagery_year = forms.IntegerField(
        min_value=2015,
        max_value=2200,
        required=False,
        help_text="To match the year of your indicators. Empty: the clearest days of the last two years.",
    )
    then_build = forms.BooleanField(label="Build the map when the data has arrived", initial=True, required=False)

    def __init__(self, city: City, *args: Any) -> None:
        super().__init__(*args)
        self.offers = [(name, one, one.why_off() or one.why_needless(city)) for name, one in SOURCES.items()]
        self.available = [name for name, _, obstacle in self.offers if not obstacle]
        self.fields["sources"].choices = [(name, name) for name in self.available]  # type: ignore[attr-defined]
        self.initial["sources"] = self.available

    def options(self) -> dict[str, list[forms.BoundField]]:
        return {"visible_fields": self.visible_fields()[1:]}


class AccessForm(forms.ModelForm):
    viewers = forms.ModelMultipleChoiceField(
        User.objects.filter(is_staff=False).order_by("username"), widget=forms.CheckboxSelectMultiple, required=False
    )

    class Meta:
        model = City
        fields = ["title", "is_public", "viewers"]
        labels = {"title": "Name"}
