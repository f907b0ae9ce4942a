from collections.abc import Iterator
from statistics import median
from time import perf_counter

from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.large_city import large_city
from benchmarks.large_city import size as size

TITLE = "Starting"


def measure(bench: Bench) -> Iterator[Figure]:
    site = large_city(bench)

    def command(words: str) -> float:
        return median(site.run(words).seconds for _ in range(3))

    def restart() -> float:
        start = perf_counter()
        with site.serving():
            return perf_counter() - start

    yield Figure("`urbanportal --help`", "command", command("--help"), limit=1)
    yield Figure("`urbanportal job --help`", "command", command("job --help"))
    yield Figure(
        "`serve` with its workers, until the first page", "command", median(restart() for _ in range(3)), limit=5
    )
