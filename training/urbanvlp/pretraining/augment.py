"""Random changes to training images. Each is a function of given random numbers, so a step can be repeated exactly."""

import math

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, grid_sample

SMALLEST_CROP = 0.8
KEPT_PATCHES = 0.25


def crop_and_turn(pixels: Tensor, noise: Tensor, overhead: bool) -> Tensor:
    """A random square crop of each of ``(n, 3, size, size)``; overhead images also turn by quarters and mirror.

    Photos keep their sides, because captions say what is on the left. ``noise`` is uniform, ``(n, 5 or more)``.
    """
    side = SMALLEST_CROP + (1 - SMALLEST_CROP) * noise[:, 0]
    shift = (2 * noise[:, 1:3] - 1) * (1 - side[:, None])
    angle = (4 * noise[:, 3] * overhead).floor() * math.pi / 2
    mirror = torch.where(noise[:, 4] * overhead > 0.5, -1, 1)
    cos, sin = side * angle.cos(), side * angle.sin()
    transform = torch.stack([mirror * cos, -sin, shift[:, 0], mirror * sin, cos, shift[:, 1]], dim=1).view(-1, 2, 3)
    grid = affine_grid(transform, list(pixels.shape), align_corners=False)
    return grid_sample(pixels, grid, padding_mode="border", align_corners=False)


def drop_patches(tokens: Tensor, noise: Tensor, class_tokens: int) -> Tensor:
    """A random quarter of each image's patch tokens. Cached activations cannot be cropped, and this also cuts the work.

    ``tokens`` is ``(n, tokens, width)`` and ``noise`` uniform, ``(n, tokens)``.
    """
    patches = tokens[:, class_tokens:]
    kept = noise[:, class_tokens:].argsort(1)[:, : math.ceil(KEPT_PATCHES * patches.shape[1])]
    return torch.cat([tokens[:, :class_tokens], patches.take_along_dim(kept[..., None], 1)], dim=1)
