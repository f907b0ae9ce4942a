"""The geocoder's limits hold for the whole site, so they are kept where every web process sees them."""

from django.db import models


class GeocoderAnswer(models.Model):
    question = models.CharField(max_length=64, primary_key=True, help_text="A hash: what was typed is not kept.")
    answer = models.TextField()
    asked_at = models.DateTimeField(auto_now=True, db_index=True)

    def __str__(self) -> str:
        return self.question[:12]


class GeocoderTurn(models.Model):
    """One row. Whoever moves its time forward may send the next request."""

    free_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Free at {self.free_at}"
