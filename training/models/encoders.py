from django.db import models

from regions.models import City


class PretrainedEncoder(models.Model):
    """An encoder made by the pretrain job. Its files are in storage, under ``encoders/<name>/``."""

    name = models.CharField(max_length=100, unique=True)
    base = models.CharField(max_length=300)
    cities = models.ManyToManyField(City, related_name="encoders")
    sources = models.JSONField(default=dict, help_text="Those cities' names by primary key, kept if one is deleted.")
    settings = models.JSONField(default=dict)
    scores = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name
