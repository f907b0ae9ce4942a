from django.contrib import admin

from regions.models import Indicator


@admin.register(Indicator)
class IndicatorAdmin(admin.ModelAdmin):
    list_display = ["title", "name", "default_unit", "default_is_total"]
