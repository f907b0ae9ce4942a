"""The UrbanVLP model: an encoder's three towers, the fusion of a region, and their losses."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from training.backbones.device import best_device, best_dtype
from training.backbones.encoder import Encoder
from training.urbanvlp.pretraining.augment import crop_and_turn, drop_patches
from training.urbanvlp.pretraining.fusion import Fusion, Layout
from training.urbanvlp.pretraining.losses import global_loss, token_loss
from training.urbanvlp.pretraining.recipe import PretrainingError, Recipe

STARTING_SCALE = 50
LARGEST_SCALE = 100


@dataclass(frozen=True)
class Pairing:
    """How a batch's encoded groups belong together.

    The groups are ``satellite`` with ``satellite_text``, ``photo`` with ``photo_text``, and ``other_photo``.
    """

    layout: Layout
    """Of the regions in ``satellite``."""
    fused_photos: Tensor
    """The photos of ``layout``, as rows of ``photo`` followed by ``other_photo``."""
    text_lengths: Tensor
    """Of ``photo_text``."""


class UrbanVLP(nn.Module):
    """Weights are fp32; the towers compute in bf16 where the hardware has it."""

    def __init__(self, source: str, recipe: Recipe, device: torch.device | None = None) -> None:
        super().__init__()
        device = device or best_device()
        self.recipe, self.device, self.compute_dtype = recipe, device, best_dtype(device)
        self.encoder = Encoder(source, device, torch.float32)
        self.encoder.part_branches()
        self.towers = self.encoder.towers
        self.dim: int = self.towers["text"].head.out_features
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(recipe.seed)
            self.fusion = Fusion(self.dim)
        if recipe.location_weights:
            self.fusion.location_encoder.load_geoclip(recipe.location_weights)
        self.log_scales = nn.Parameter(torch.full((3,), math.log(STARTING_SCALE)))
        self.cached = recipe.trained_blocks is not None
        self._freeze()
        self.to(device)

    def _freeze(self) -> None:
        depth = min(len(tower.blocks) for tower in self.towers.values())
        if (self.recipe.trained_blocks or 0) > depth:
            raise PretrainingError(
                f"This encoder has {depth} blocks, so {self.recipe.trained_blocks} cannot be trained."
            )
        # A city's captions use few of the vocabulary's words, and the table outweighs the rest of its tower.
        self.towers["text"].stem.token_embedding.requires_grad_(False)
        for name, tower in self.towers.items():
            tower.blocks[: self._first_trained(name)].requires_grad_(False)
            if self.cached:
                tower.stem.requires_grad_(False)

    def _first_trained(self, name: str) -> int:
        return 0 if self.recipe.trained_blocks is None else len(self.towers[name].blocks) - self.recipe.trained_blocks

    def quantise(self) -> None:
        """Prepare images in int8, as ``Encoder.quantise`` does. The trained blocks stay exact."""
        self.encoder.quantise(self._first_trained("photo"))

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.compute_dtype == torch.bfloat16)

    @torch.no_grad()
    def frozen_part(self, name: str, inputs: Tensor) -> Tensor:
        """What to store of uint8 views or token ids: themselves, or what enters the first trained block."""
        if not self.cached:
            return inputs
        tower, inputs = self.towers[name], inputs if name == "text" else self.encoder.pixels(inputs)
        with self._autocast():
            tokens = tower.stem(inputs)
            # Autocast leaves tokens in fp32, and int8 blocks attend in the precision that they are given.
            tokens = tokens.to(self.compute_dtype) if tower.int8 else tokens
            return tower.run(tokens, stop=self._first_trained(name)).bfloat16()

    def encode_images(self, name: str, rows: Tensor, noise: Tensor | None = None, dense: bool = False) -> list[Tensor]:
        """Stored rows to unit vectors ``(n, dim)``, then ``(n, patches, dim)`` if ``dense``. ``noise`` augments."""
        tower = self.towers[name]
        if self.cached:
            inputs = (rows if noise is None else drop_patches(rows, noise, tower.class_tokens)).float()
        else:
            pixels = self.encoder.pixels(rows)
            inputs = pixels if noise is None else crop_and_turn(pixels, noise, overhead=name == "satellite")
        with self._autocast():
            tokens = tower.run(inputs if self.cached else tower.stem(inputs), self._first_trained(name))
            return self._unit(tower.pool(tokens), tower.dense(tokens) if dense else None)

    def encode_texts(self, rows: Tensor, lengths: Tensor, dense: bool = False) -> list[Tensor]:
        """Stored rows to unit vectors ``(n, dim)``, then ``(n, positions, dim)`` if ``dense``."""
        tower = self.towers["text"]
        with self._autocast():
            tokens = tower.run(rows.float() if self.cached else tower.stem(rows), self._first_trained("text"))
            return self._unit(tower.pool(tokens, lengths), tower.dense(tokens) if dense else None)

    def _unit(self, pooled: Tensor, dense: Tensor | None) -> list[Tensor]:
        vectors = [normalize(pooled.float(), dim=-1)]
        return vectors if dense is None else [*vectors, normalize(dense.float(), dim=-1).to(self.compute_dtype)]

    def losses(self, encoded: dict[str, list[Tensor]], pairing: Pairing) -> dict[str, Tensor]:
        """By name, with their weighted ``total``. A loss that the batch has no pairs for is left out.

        ``single`` is not in the paper. It holds each image's own vector to its caption: search and the predictor use
        those vectors, which the other two losses reach only through fusion or through patches.
        """
        region_scale, token_scale, single_scale = self.log_scales.exp().clamp(max=LARGEST_SCALE)
        losses, singles = {}, []
        if "satellite" in encoded:
            (satellite,), (texts,) = encoded["satellite"], encoded["satellite_text"]
            photos = [encoded[group][0] for group in ("photo", "other_photo") if group in encoded]
            fused = self.fusion(satellite, torch.cat([satellite[:0], *photos])[pairing.fused_photos], pairing.layout)
            losses["global"] = global_loss(fused, texts, region_scale)
            singles.append(global_loss(satellite, texts, single_scale))
        if "photo" in encoded:
            (photo, patches), (texts, words) = encoded["photo"], encoded["photo_text"]
            losses["token"] = token_loss(patches, words, pairing.text_lengths, token_scale)
            singles.append(global_loss(photo, texts, single_scale))
        losses["single"] = torch.stack(singles).mean()
        weights = {"global": self.recipe.alpha, "token": self.recipe.beta, "single": self.recipe.gamma}
        return {"total": torch.stack([weights[name] * loss for name, loss in losses.items()]).sum(), **losses}
