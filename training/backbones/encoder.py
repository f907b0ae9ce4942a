"""A CLIP or SigLIP checkpoint as an image and text encoder."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import normalize
from transformers import AutoModel, AutoTokenizer
from transformers.image_processing_base import ImageProcessingMixin

from training.backbones.device import best_device, best_dtype
from training.backbones.prefetch import prefetch
from training.backbones.views import ImageKind, cut_views


@dataclass(frozen=True)
class ImageFeatures:
    """One row an image, averaged over its views."""

    embedding: np.ndarray
    """``(n, dim)``, unit length, in the space that it shares with text."""
    detail: np.ndarray
    """``(n, 3 * width)``: mean patch tokens after a third, two thirds and all of the layers."""


class Encoder:
    """Runs on CUDA where there is one, and in bf16 where the hardware has it."""

    def __init__(self, source: str, device: torch.device | None = None) -> None:
        """``source`` is a hub name or a folder."""
        self.source = source
        self.device = device or best_device()
        self.dtype = best_dtype(self.device)
        model = AutoModel.from_pretrained(source, dtype=self.dtype, use_safetensors=True)
        self.model: Any = model.to(self.device).eval()
        self.size: int = self.model.config.vision_config.image_size
        # Small batches stay in a CPU's cache; a GPU needs large ones to stay busy.
        self.batch_size = 256 if self.device.type == "cuda" else 8
        processor, _ = ImageProcessingMixin.get_image_processor_dict(source)
        self._mean = 255 * torch.tensor(processor["image_mean"], device=self.device).view(3, 1, 1)
        self._std = 255 * torch.tensor(processor["image_std"], device=self.device).view(3, 1, 1)

    @cached_property
    def tokenizer(self) -> Any:
        return AutoTokenizer.from_pretrained(self.source)

    def pixels(self, views: np.ndarray) -> torch.Tensor:
        """uint8 ``(n, size, size, 3)`` as the model's normalised ``(n, 3, size, size)`` input."""
        batch = torch.from_numpy(views).to(self.device).permute(0, 3, 1, 2)
        return ((batch - self._mean) / self._std).to(self.dtype)

    def encode_images(self, images: Sequence[Image.Image], kind: ImageKind) -> ImageFeatures:
        return self.encode_views([cut_views(image, kind, self.size) for image in images])

    def encode_files(self, openers: Iterable[Callable[[], Image.Image]], kind: ImageKind) -> Iterator[ImageFeatures]:
        """Features of consecutive chunks, in order. Openers are called in other threads, ahead of the model."""
        views = prefetch(lambda opener: cut_views(opener(), kind, self.size), openers, torch.get_num_threads())
        while chunk := list(islice(views, self.batch_size)):
            yield self.encode_views(chunk)

    @torch.inference_mode()
    def encode_views(self, views: Sequence[np.ndarray]) -> ImageFeatures:
        """Encode images already cut by ``cut_views``, so that callers can decode in other threads."""
        flat = np.concatenate(views)
        batches = [self._forward(flat[i : i + self.batch_size]) for i in range(0, len(flat), self.batch_size)]
        counts = np.array([len(v) for v in views])
        starts = np.cumsum(counts) - counts
        embedding, detail = (
            np.add.reduceat(torch.cat(part).cpu().numpy(), starts) for part in zip(*batches, strict=True)
        )
        embedding /= np.linalg.norm(embedding, axis=1, keepdims=True)
        return ImageFeatures(embedding, detail / counts[:, None].astype(np.float32))

    def _forward(self, views: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
        output = self.model.get_image_features(pixel_values=self.pixels(views), output_hidden_states=True)
        layers = len(output.hidden_states) - 1
        taps = [output.hidden_states[max(1, layers * third // 3)] for third in (1, 2, 3)]
        detail = torch.cat([tokens.mean(1, dtype=torch.float32) for tokens in taps], dim=1)
        return normalize(output.pooler_output.float(), dim=1), detail

    def tokenize(self, texts: Sequence[str]) -> Any:
        """SigLIP was trained on lower-case text padded to full length, and pools the last position."""
        return self.tokenizer(
            [text.lower() for text in texts],
            padding="max_length",
            truncation=True,
            max_length=self.model.config.text_config.max_position_embeddings,
            return_attention_mask=True,
            return_tensors="pt",
        ).to(self.device)

    @torch.inference_mode()
    def encode_texts(self, texts: Sequence[str]) -> np.ndarray:
        """``(n, dim)``, unit length. Text past the model's context is cut off."""
        ids = self.tokenize(texts)["input_ids"]
        pooled = [self.model.get_text_features(input_ids=part).pooler_output for part in ids.split(64)]
        return normalize(torch.cat(pooled).float(), dim=1).cpu().numpy()
