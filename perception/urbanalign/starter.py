"""The small calibration that ships with the package, so that the six preset categories work with no labels."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save

from perception.urbanalign.calibrator import Calibrator
from perception.urbanalign.concepts import Concept
from perception.urbanalign.scoring import Axis

PACKAGED = Path(__file__).parent
DESCRIPTION, ARRAYS = "starter.json", "starter.safetensors"


def digests(texts: Iterable[str]) -> np.ndarray:
    return np.array([int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]) for text in texts], np.uint64)


@dataclass(frozen=True)
class Starter:
    encoder: str
    source: str
    """Whose labels it was fitted on."""
    axes: dict[Concept, Axis]
    """The whole bank's, so that a site with the same encoder never has to load its text tower."""
    calibrators: dict[str, Calibrator]
    reports: dict[str, dict[str, Any]]
    fitted_on: np.ndarray
    """``digests`` of its photos' ids and content hashes."""

    def has_seen(self, names: Iterable[str]) -> np.ndarray:
        """Ask by id and by content hash: a photo that was resized keeps the one, and a renamed one the other."""
        return np.isin(digests(names), self.fitted_on)

    def save(self, folder: Path) -> None:
        categories = {
            name: {
                "slope": calibrator.slope,
                "weights": {c.name: float(w) for c, w in zip(calibrator.concepts, calibrator.weights, strict=True)},
                "report": self.reports[name],
            }
            for name, calibrator in self.calibrators.items()
        }
        concepts = [asdict(concept) for concept in self.axes]
        described = {"encoder": self.encoder, "source": self.source, "categories": categories, "concepts": concepts}
        rounded = json.loads(json.dumps(described), parse_float=lambda number: round(float(number), 5))
        (folder / DESCRIPTION).write_text(json.dumps(rounded, indent=1) + "\n", encoding="utf-8")
        arrays = {
            "directions": np.stack([axis.direction for axis in self.axes.values()]).astype(np.float16),
            "offsets": np.array([axis.offset for axis in self.axes.values()]),
            "fitted_on": np.unique(self.fitted_on),
        }
        (folder / ARRAYS).write_bytes(save(arrays))


@cache
def load_starter(folder: Path = PACKAGED) -> Starter:
    described, arrays = json.loads((folder / DESCRIPTION).read_bytes()), load_file(folder / ARRAYS)
    concepts = [Concept(**fields) for fields in described["concepts"]]
    axes = dict(zip(concepts, map(Axis, arrays["directions"].astype(np.float32), arrays["offsets"]), strict=True))
    named = {concept.name: concept for concept in concepts}
    calibrators = {}
    for name, category in described["categories"].items():
        used, weights = tuple(map(named.__getitem__, category["weights"])), np.array([*category["weights"].values()])
        calibrators[name] = Calibrator(used, weights, category["slope"], axes=tuple(axes[c] for c in used))
    reports = {name: category["report"] for name, category in described["categories"].items()}
    return Starter(described["encoder"], described["source"], axes, calibrators, reports, arrays["fitted_on"])
