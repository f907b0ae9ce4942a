"""China's deliberately shifted coordinates: GCJ-02, and Baidu's BD-09 on top of it. Degrees in, degrees out."""

from collections.abc import Callable

import numpy as np

Coordinates = tuple[np.ndarray, np.ndarray]
Shift = Callable[[np.ndarray, np.ndarray], Coordinates]

KRASOVSKY_RADIUS = 6_378_245.0
KRASOVSKY_E2 = 0.006693421622965943
BAIDU_FREQUENCY = np.pi * 3000 / 180


def wgs84_to_gcj02(lon: np.ndarray, lat: np.ndarray) -> Coordinates:
    x, y = lon - 105, lat - 35
    ripple = _waves(x, {6: 20, 2: 20})
    east = 300 + x + 2 * y + 0.1 * (x * x + x * y + np.sqrt(np.abs(x)))
    east += ripple + _waves(x, {1: 20, 1 / 3: 40, 1 / 12: 150, 1 / 30: 300})
    north = -100 + 2 * x + 3 * y + 0.2 * y * y + 0.1 * x * y + 0.2 * np.sqrt(np.abs(x))
    north += ripple + _waves(y, {1: 20, 1 / 3: 40, 1 / 12: 160, 1 / 30: 320})
    flattening = 1 - KRASOVSKY_E2 * np.sin(np.radians(lat)) ** 2
    parallel = KRASOVSKY_RADIUS / np.sqrt(flattening) * np.cos(np.radians(lat))
    meridian = KRASOVSKY_RADIUS * (1 - KRASOVSKY_E2) / flattening**1.5
    # The shift is applied only in a box around China.
    shifted = (lon > 72.004) & (lon < 137.8347) & (lat > 0.8293) & (lat < 55.8271)
    return lon + shifted * np.degrees(east / parallel), lat + shifted * np.degrees(north / meridian)


def wgs84_to_bd09(lon: np.ndarray, lat: np.ndarray) -> Coordinates:
    x, y = wgs84_to_gcj02(lon, lat)
    radius = np.hypot(x, y) + 2e-5 * np.sin(y * BAIDU_FREQUENCY)
    angle = np.arctan2(y, x) + 3e-6 * np.cos(x * BAIDU_FREQUENCY)
    return radius * np.cos(angle) + 0.0065, radius * np.sin(angle) + 0.006


def undo(shift: Shift, x: np.ndarray, y: np.ndarray) -> Coordinates:
    """The shifts have no closed inverse. They change slowly, so each step gains about two digits."""
    lon, lat = x, y
    for _ in range(6):
        shifted_x, shifted_y = shift(lon, lat)
        lon, lat = lon + x - shifted_x, lat + y - shifted_y
    return lon, lat


def _waves(value: np.ndarray, metres_by_frequency: dict[float, int]) -> np.ndarray:
    waves = [metres * np.sin(np.pi * frequency * value) for frequency, metres in metres_by_frequency.items()]
    return np.sum(waves, axis=0) * 2 / 3


SHIFTS: dict[str, Shift] = {"GCJ02": wgs84_to_gcj02, "BD09": wgs84_to_bd09}
