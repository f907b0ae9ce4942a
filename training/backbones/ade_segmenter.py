"""Street features from a semantic segmentation model trained on ADE20K, such as UPerNet or SegFormer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from transformers import AutoModelForSemanticSegmentation
from transformers.image_processing_base import ImageProcessingMixin

from training.backbones.device import best_device
from training.backbones.segmenter import Shares
from training.backbones.views import cut_views

ADE_CLASSES = {
    "person": ("person",),
    "bike": ("bicycle", "minibike"),
    "heavy_vehicle": ("bus", "truck"),
    "light_vehicle": ("car", "van"),
    "facade": ("building", "house", "skyscraper", "hovel", "tower", "wall", "fence"),
    "window": ("windowpane", "door", "screen door"),
    "road": ("road", "dirt track"),
    "sidewalk": ("sidewalk", "path"),
    "street_furniture": ("streetlight", "pole", "signboard", "traffic light", "bench", "ashcan", "chair", "awning"),
    "tree": ("tree", "palm"),
    "grass": ("grass", "plant", "flower", "field"),
    "sky": ("sky",),
    "nature": ("water", "sea", "river", "lake", "waterfall", "mountain", "hill", "rock", "earth", "land", "sand"),
}
SIDE = 512


class AdeSegmenter:
    is_approximate = False

    def __init__(self, source: str, device: torch.device | None = None) -> None:
        """``source`` is a hub name or a folder. Raises ValueError for a model with other classes."""
        self.device = device or best_device()
        model = AutoModelForSemanticSegmentation.from_pretrained(source, dtype=torch.float32, use_safetensors=True)
        self.model: Any = model.to(self.device).eval()
        # Some checkpoints list synonyms: "road, route".
        labels = {i: label.replace(";", ",").split(",")[0].strip() for i, label in model.config.id2label.items()}
        self._classes = {
            feature: [i for i, label in labels.items() if label in names] for feature, names in ADE_CLASSES.items()
        }
        if lacking := [feature for feature, classes in self._classes.items() if not classes]:
            raise ValueError(f"it has no ADE20K class for {', '.join(lacking)}")
        processor, _ = ImageProcessingMixin.get_image_processor_dict(source)
        self._mean, self._std = (torch.tensor(processor[key]).view(3, 1, 1) for key in ("image_mean", "image_std"))

    @torch.inference_mode()
    def shares(self, photos: Sequence[Image.Image]) -> list[Shares]:
        return [self._measure(photo) for photo in photos]

    def _measure(self, photo: Image.Image) -> Shares:
        views = torch.from_numpy(cut_views(photo, "photo", SIDE)).permute(0, 3, 1, 2) / 255
        logits = self.model(pixel_values=((views - self._mean) / self._std).to(self.device)).logits
        counts = np.bincount(logits.argmax(1).flatten().cpu().numpy(), minlength=logits.shape[1])
        return {feature: float(counts[classes].sum() / counts.sum()) for feature, classes in self._classes.items()}
