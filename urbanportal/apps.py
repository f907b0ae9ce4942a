from importlib import import_module

from django.apps import AppConfig


class SiteConfig(AppConfig):
    name = "urbanportal"

    def ready(self) -> None:
        import_module("urbanportal.celery")
