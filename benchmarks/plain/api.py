"""The API's answers from the ORM and NumPy, in one process and with no HTTP. Vectors are loaded beforehand."""

from collections.abc import Callable
from statistics import mean

import numpy as np
from django.conf import settings
from django.db.models import Avg

from benchmarks.figures import p95_ms, seconds
from benchmarks.visitors import Wanderer, wanderer
from perception.models import Calibration, Vote
from regions.models import City, Observation, Photo, Place, Region
from training.models import Embedding, Prediction

REPEATS = 10
WIDTH, CONCEPTS, NEIGHBOURS = 768, 50, 200


def _matrix(rows: int, width: int = WIDTH) -> np.ndarray:
    return np.random.default_rng(0).random((rows, width), np.float32)


def panel(visitor: Wanderer) -> Callable[[], object]:
    """Ranks by counting rows, and no concepts."""

    def answer() -> object:
        region = Region.objects.get(pk=visitor.region())
        seen = [Observation.objects.filter(value__gt=row.value).count() for row in region.observations.all()]
        fitted = [Prediction.objects.filter(predicted__gt=row.predicted).count() for row in region.predictions.all()]
        scores = [list(photo.perception_scores.all()) for photo in region.photos.all()]
        return seen, fitted, scores, list(region.places.all())

    return answer


def similar(visitor: Wanderer) -> Callable[[], object]:
    vectors = _matrix(visitor.regions)
    return lambda: Region.objects.in_bulk(np.argsort(vectors @ vectors[visitor.region() - 1])[-12:].tolist())


def points(visitor: Wanderer) -> Callable[[], object]:
    def answer() -> object:
        west, south, east, north = visitor.window()
        inside = Photo.objects.filter(lon__range=(west, east), lat__range=(south, north))
        return list(inside.values_list("pk", "lon", "lat").annotate(Avg("perception_scores__score")))

    return answer


def comparison(visitor: Wanderer) -> Callable[[], object]:
    """The paper's way: the nearest judged pairs by their whole embeddings, and a ridge on them."""
    from sklearn.linear_model import Ridge

    votes = 2 * Vote.objects.count()
    references, concepts, axes = _matrix(votes, WIDTH + CONCEPTS), _matrix(votes, CONCEPTS), _matrix(WIDTH, CONCEPTS)
    city = City.objects.get()

    def answer() -> object:
        images = (city.photos.get(code=code).image_id for code in visitor.pair())
        left, right = (
            np.resize(np.frombuffer(Embedding.objects.get(image=one).embedding, "<f2"), WIDTH) for one in images
        )
        scores = (left - right) @ axes
        near = np.argsort(references @ np.concatenate([left - right, scores]))[-NEIGHBOURS:]
        return Ridge().fit(concepts[near], references[near, 0]).predict([scores])

    return answer


def name(visitor: Wanderer) -> Callable[[], object]:
    return lambda: list(Place.objects.filter(name__icontains=visitor.name()[-3:]).order_by("name")[:15])


def words(visitor: Wanderer) -> Callable[[], object]:
    import torch
    from transformers import AutoModel, AutoTokenizer

    model, tokenizer = AutoModel.from_pretrained(settings.ENCODER), AutoTokenizer.from_pretrained(settings.ENCODER)
    vectors = _matrix(visitor.regions + visitor.photos, model.config.text_config.projection_size)

    @torch.inference_mode()
    def answer() -> object:
        ids = tokenizer(visitor.phrase(), padding="max_length", max_length=64, return_tensors="pt")["input_ids"]
        return np.argsort(vectors @ model.get_text_features(input_ids=ids).pooler_output[0].numpy())[-12:]

    return answer


def shortlist(visitor: Wanderer) -> Callable[[], object]:
    scores = Calibration.objects.get(category__name="safety").scores

    def answer() -> object:
        top = Prediction.objects.order_by("-predicted").values_list("region")[: visitor.regions // 5]
        means = scores.values_list("photo__region").annotate(mean=Avg("score")).order_by("mean")
        return {row[0] for row in top} & {row[0] for row in means[: visitor.regions // 5]}

    return answer


def _times(kind: str) -> list[float]:
    answer = globals()[kind](wanderer(0))
    slow = seconds(answer) > 1
    return [seconds(answer) for _ in range(2 if slow else REPEATS)]


def p95(kind: str) -> float:
    return p95_ms(_times(kind))


def compare_pairs(count: int) -> float:
    """Compares a few, and returns the seconds that the rest would take."""
    times = _times("comparison")
    return mean(times) * (count - len(times))
