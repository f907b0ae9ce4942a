from django.db import models

from regions.models import Image, Photo, Region


class StreetShares(models.Model):
    """How much of a photo each of the 13 street features takes up."""

    image = models.OneToOneField(Image, models.CASCADE, related_name="street_shares")
    segmenter = models.CharField(max_length=300)
    shares = models.JSONField(help_text="Feature name to a share between 0 and 1.")
    is_approximate = models.BooleanField()

    def __str__(self) -> str:
        return f"Shares of {self.image_id[:12]}"


class ScoredCaption(models.Model):
    """The caption of a photo, or of a region's satellite image. Only accepted ones are shown or trained on."""

    photo = models.OneToOneField(Photo, models.CASCADE, null=True, blank=True, related_name="scored_caption")
    region = models.OneToOneField(Region, models.CASCADE, null=True, blank=True, related_name="scored_caption")
    image = models.ForeignKey(Image, models.CASCADE, related_name="+", help_text="The image that it was scored on.")
    text = models.TextField(blank=True)
    writer = models.CharField(max_length=300, blank=True, help_text="The model; blank for an imported caption.")
    is_accepted = models.BooleanField()
    score = models.FloatField()
    score_name = models.CharField(max_length=60)

    def __str__(self) -> str:
        return self.text
