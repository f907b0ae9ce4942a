"""GeoCLIP's location encoder (Vivanco Cepeda et al., 2023), with a finer scale for use inside a city."""

import math
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from training.urbanvlp.pretraining.recipe import PretrainingError

LOCATION_DIM = 512
WIDTH = 1024
GEOCLIP_SIGMAS = (1, 16, 256)
# Wavelengths of about 4 km; GeoCLIP's finest are as long as a city is wide.
CITY_SIGMA = 4096
EQUAL_EARTH = {1: 1.340264, 3: -0.081106, 7: 0.000893, 9: 0.003796}
"""The projection's polynomial in the parametric latitude, by power (Šavrič et al., 2019)."""
# GeoCLIP scales the map so that the equator runs from -1 to 1.
MAP_SCALE = 66.50336 / 180


def equal_earth(lat_lon: Tensor) -> Tensor:
    """Degrees ``(n, 2)`` to ``(n, 2)`` east and north on the unit sphere's Equal Earth map."""
    lat, lon = torch.deg2rad(lat_lon).unbind(1)
    theta = torch.asin(math.sqrt(3) / 2 * lat.sin())
    north = sum(a * theta**power for power, a in EQUAL_EARTH.items())
    slope = sum(power * a * theta ** (power - 1) for power, a in EQUAL_EARTH.items())
    return torch.stack([2 / math.sqrt(3) * lon * theta.cos() / slope, north], dim=1)


class FourierFeatures(nn.Module):
    def __init__(self, sigma: float) -> None:
        super().__init__()
        self.register_buffer("b", sigma * torch.randn(256, 2))

    def forward(self, points: Tensor) -> Tensor:
        # At the city scale a phase is in the tens of thousands, past what fp32 resolves well.
        phase = 2 * math.pi * points.double() @ self.b.double().T
        return torch.cat([phase.cos(), phase.sin()], dim=1).float()


class Scale(nn.Module):
    """One scale's network. Its parts are named as in the published weights."""

    def __init__(self, sigma: float) -> None:
        super().__init__()
        hidden = [layer for inputs in (512, WIDTH, WIDTH) for layer in (nn.Linear(inputs, WIDTH), nn.ReLU())]
        self.capsule = nn.Sequential(FourierFeatures(sigma), *hidden)
        self.head = nn.Sequential(nn.Linear(WIDTH, LOCATION_DIM))

    def forward(self, points: Tensor) -> Tensor:
        return self.head(self.capsule(points))


class LocationEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.geoclip = nn.ModuleDict({f"LocEnc{i}": Scale(sigma) for i, sigma in enumerate(GEOCLIP_SIGMAS)})
        self.city = Scale(CITY_SIGMA)

    def load_geoclip(self, path: str) -> None:
        """Take GeoCLIP's weights and freeze them. The city scale starts silent, so the output is GeoCLIP's."""
        try:
            self.geoclip.load_state_dict(load_file(path))
        except (OSError, SafetensorError, RuntimeError) as error:
            raise PretrainingError(
                f"{Path(path).name} is not a safetensors file of GeoCLIP's location encoder."
            ) from error
        self.geoclip.requires_grad_(False)
        for weight in self.city.head.parameters():
            nn.init.zeros_(weight)

    def forward(self, lat_lon: Tensor) -> Tensor:
        """Latitude and longitude in degrees, ``(n, 2)``, to ``(n, 512)``."""
        points = MAP_SCALE * equal_earth(lat_lon.double())
        return sum((scale(points) for scale in self.geoclip.values()), self.city(points))
