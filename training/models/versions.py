"""Immutable model versions, their predictions, and the pointer to the one that is live."""

from django.db import models

from regions.models import City, Indicator, Region


class ModelVersion(models.Model):
    city = models.ForeignKey(City, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    encoder = models.CharField(max_length=300)
    settings = models.JSONField(default=dict)
    inputs = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-number"]
        constraints = [models.UniqueConstraint(fields=["city", "number"], name="version_number_once")]

    def __str__(self) -> str:
        """As it stands in the model_version column of exports."""
        return f"{self.city.name}-v{self.number}"


class LiveVersion(models.Model):
    city = models.OneToOneField(City, models.CASCADE, related_name="live")
    version = models.OneToOneField(ModelVersion, models.CASCADE, related_name="live")

    def __str__(self) -> str:
        return str(self.version)


class Estimate(models.Model):
    """One version's model of one indicator."""

    version = models.ForeignKey(ModelVersion, models.CASCADE, related_name="estimates")
    indicator = models.ForeignKey(Indicator, models.PROTECT, related_name="+")
    unit = models.CharField(max_length=60, blank=True)
    is_total = models.BooleanField()
    year = models.PositiveSmallIntegerField(default=0)
    is_transfer = models.BooleanField(default=False, help_text="Fitted to other cities' labels only.")
    spatial_r2 = models.FloatField(null=True, blank=True, help_text="On held-out blocks: the score for planners.")
    beats_mean = models.BooleanField(default=True)
    scores = models.JSONField(default=dict)

    class Meta:
        ordering = ["indicator_id"]
        constraints = [models.UniqueConstraint(fields=["version", "indicator"], name="estimate_once")]

    def __str__(self) -> str:
        return f"{self.indicator} in {self.version}"


class Prediction(models.Model):
    """In the indicator's own unit, and made without the region's own observed value."""

    estimate = models.ForeignKey(Estimate, models.CASCADE, related_name="predictions", db_index=False)
    region = models.ForeignKey(Region, models.CASCADE, related_name="predictions")
    predicted = models.FloatField()
    low = models.FloatField(help_text="With high, a 90 % interval.")
    high = models.FloatField()
    fold = models.PositiveSmallIntegerField(null=True, blank=True, help_text="Its validation fold, if labelled.")
    from_imagery = models.FloatField(
        null=True, blank=True, help_text="The three parts are signed, on the model's scale."
    )
    from_photos = models.FloatField(null=True, blank=True)
    from_surroundings = models.FloatField(null=True, blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["estimate", "region"], name="prediction_once")]

    def __str__(self) -> str:
        return str(self.predicted)
