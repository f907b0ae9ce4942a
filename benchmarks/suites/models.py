import math
from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import Any

from benchmarks.bench import Bench
from benchmarks.figures import Figure, seconds
from benchmarks.photo_city import NAME, add_town, captioned_city, photo_site
from benchmarks.site import peak_mb

TITLE = "Jobs that run a model"
WARM = "command, model loaded"
PLAIN_PHOTOS = 40
ONE_BATCH = 16
EPOCHS = 3


def _sizes(bench: Bench) -> tuple[int, int, int]:
    return bench.count(320, least=4), bench.count(30, least=2), bench.count(200, least=20)


def size(bench: Bench) -> str:
    return "{} photos to embed, {} to caption, and {} regions to pretrain on".format(*_sizes(bench))


def _job(*arguments: str) -> None:
    from django.core.management import call_command

    call_command("job", *arguments, stdout=StringIO())


def _embed(photos: int) -> dict[str, Any]:
    from django.conf import settings

    from benchmarks.plain.models import images_a_second

    add_town("first", 0, 2)
    paths = add_town(NAME, 0, photos)
    _job("embed", "first")
    ours = {"value": photos / seconds(_job, "embed", NAME), "peak_mb": peak_mb()}
    return ours | {"plain": images_a_second(settings.ENCODER, paths[:PLAIN_PHOTOS])}


def _caption(photos: int) -> dict[str, float]:
    """Seconds a photo, and the peak of memory."""
    from django.conf import settings

    from benchmarks.plain.models import caption_seconds
    from training.captions.loading import load_vlm

    vlm, answers, times = load_vlm(), [], []
    generate = vlm.generate

    def timed(*arguments: Any, **options: Any) -> list[str]:
        times.append(seconds(lambda: answers.append(generate(*arguments, **options))))
        return answers[-1]

    def caption(name: str, count: int) -> dict[str, float]:
        add_town(name, 0, count)
        _job("embed", name)
        answers.clear()
        times.clear()
        job = seconds(_job, "caption", name, "--set=retries=0")
        tokens = sum(len(vlm.processor.tokenizer.tokenize(text)) for batch in answers for text in batch)
        return {"job": job / count, "vlm": sum(times) / count, "tokens": tokens / count, "peak": peak_mb()}

    vlm.generate = timed
    caption("first", 1)
    found = caption(NAME, photos)
    vlm.quantise()
    plain = caption_seconds(settings.VLM, min(Path(NAME, "photos").iterdir()), math.ceil(found["tokens"]))
    return found | {"plain": plain, "int8": caption("other", min(photos, ONE_BATCH))["vlm"]}


def _plain_pretraining(regions: int) -> float:
    from django.conf import settings

    from benchmarks.plain.models import regions_a_second

    return EPOCHS * regions / regions_a_second(settings.ENCODER, regions=2, steps=1)


def measure(bench: Bench) -> Iterator[Figure]:
    embedded, captioned, regions = _sizes(bench)
    site = photo_site(bench, "embed")
    yield Figure("`embed`", WARM, unit="photos/s", least_gain=5, **site.call(_embed, embedded))
    site.call(add_town, "one", 0, 1)
    usage = site.run("job embed one")
    yield Figure("`embed` of one photo, with start-up", "command", usage.seconds, peak_mb=usage.peak_mb)

    took = photo_site(bench, "caption").call(_caption, captioned)
    stock = {"plain": took["plain"], "least_gain": 15}
    yield Figure("`caption`, a photo: the VLM's part", WARM, took["vlm"], **stock)
    yield Figure("The same in int8, which is not the default", WARM, took["int8"], **stock)
    yield Figure("`caption`, a photo, with features and scores", WARM, took["job"], peak_mb=took["peak"], **stock)

    site = captioned_city(bench, "pretrain", regions)
    usage, plain = site.run(f"job pretrain {NAME} --set epochs={EPOCHS}"), site.call(_plain_pretraining, regions)
    yield Figure(
        "`pretrain` (plain: all weights)", "command", usage.seconds, plain=plain, peak_mb=usage.peak_mb, is_linear=True
    )
