"""Draw a picture from a caption, for the paper's CycleScore."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image

from training.backbones.device import best_device, best_dtype

STEPS = 25


class TextToImage:
    def __init__(self, source: str, device: torch.device | None = None) -> None:
        """``source`` is a diffusers pipeline, such as SDXL, by hub name or folder. Needs the ``sdxl`` extra."""
        from diffusers import DiffusionPipeline

        device = device or best_device()
        pipeline = DiffusionPipeline.from_pretrained(source, dtype=best_dtype(device), use_safetensors=True)
        self.pipeline: Any = pipeline.to(device)
        self.pipeline.set_progress_bar_config(disable=True)

    def draw(self, texts: Sequence[str]) -> list[Image.Image]:
        """Every picture starts from the same noise, so that a text's score is repeatable."""
        return [
            self.pipeline(text, num_inference_steps=STEPS, generator=torch.Generator().manual_seed(0)).images[0]
            for text in texts
        ]
