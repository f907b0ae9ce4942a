from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from regions.models import City, Indicator


@admin.register(Indicator)
class IndicatorAdmin(admin.ModelAdmin):
    list_display = ["title", "name", "default_unit", "default_is_total"]

    def get_readonly_fields(self, request: HttpRequest, obj: Indicator | None = None) -> list[str]:
        """Links, exports and model versions hold the name."""
        return ["name"] if obj else []

    def save_model(self, request: HttpRequest, obj: Indicator, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        City.objects.show_again()
