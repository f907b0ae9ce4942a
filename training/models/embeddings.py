from django.db import models

from regions.models import Image


class Embedding(models.Model):
    """One encoder's features of one image, as little-endian float16; see ``training.embeddings``."""

    image = models.ForeignKey(Image, models.CASCADE, related_name="embeddings", db_index=False)
    encoder = models.CharField(max_length=300)
    kind = models.CharField(max_length=10, help_text="satellite or photo: they are cut into different views.")
    embedding = models.BinaryField()
    detail = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["image", "encoder", "kind"], name="embedding_once")]

    def __str__(self) -> str:
        return f"{self.image_id[:12]} by {self.encoder}"
