"""A job's form, made from its settings class."""

from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile

from regions.errors import UserError
from regions.models import City
from regions.storage import store_upload
from training.encoders import encoder_names
from training.runner.kinds import JobKind

SHOWN_SETTINGS = 3
FIELDS: dict[str, type[forms.Field]] = {
    "boolean": forms.BooleanField,
    "integer": forms.IntegerField,
    "number": forms.FloatField,
}


def setting_field(name: str, schema: dict[str, Any], is_file: bool) -> forms.Field:
    """``schema`` is the setting's JSON schema. The settings class does the validation."""
    schema = {**schema.get("anyOf", [{}])[0], **schema}
    default = schema.get("default")
    common = {
        "label": name.replace("_", " ").capitalize(),
        "help_text": schema.get("description", ""),
        "initial": ", ".join(map(str, default)) if isinstance(default, list) else default,
        "required": False,
    }
    if is_file:
        return forms.FileField(**common)
    if choices := ["", *encoder_names()] if name == "encoder" else schema.get("enum"):
        return forms.ChoiceField(choices=[(choice, choice or "Default") for choice in choices], **common)
    return FIELDS.get(schema.get("type", ""), forms.CharField)(**common)


class JobForm(forms.Form):
    city = forms.ModelChoiceField(City.objects.all(), to_field_name="name", empty_label=None)

    def __init__(self, kind: JobKind, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.kind = kind
        # Prefixed, so that no setting can clash with the city.
        for name, schema in kind.settings.model_json_schema().get("properties", {}).items():
            self.fields[f"set_{name}"] = setting_field(name, schema, name in kind.file_settings())

    def shown(self) -> dict[str, list[forms.BoundField]]:
        return {"visible_fields": self.visible_fields()[: 1 + SHOWN_SETTINGS]}

    def folded(self) -> dict[str, list[forms.BoundField]]:
        return {"visible_fields": self.visible_fields()[1 + SHOWN_SETTINGS :]}

    def _given(self) -> dict[str, Any]:
        """A field left empty takes its default."""
        values = self.cleaned_data.items()
        return {key.removeprefix("set_"): value for key, value in values if key != "city" and value not in (None, "")}

    def clean(self) -> None:
        try:
            self.kind.parse({k: v.name if isinstance(v, UploadedFile) else v for k, v in self._given().items()})
        except UserError as error:
            raise forms.ValidationError(str(error)) from None

    def stored_settings(self) -> dict[str, Any]:
        """The settings, with their files put in storage."""
        return {k: store_upload(str(v.name), v) if isinstance(v, UploadedFile) else v for k, v in self._given().items()}
