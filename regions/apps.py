from django.apps import AppConfig
from django.db.models.signals import post_migrate


class RegionsConfig(AppConfig):
    name = "regions"

    def ready(self) -> None:
        from regions.presets import create_presets

        post_migrate.connect(create_presets, sender=self)
