import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle

import httpx

from benchmarks.bench import Bench
from benchmarks.figures import Figure, p95_ms
from benchmarks.large_city import NAME, large_city
from benchmarks.large_city import size as size
from benchmarks.photo_city import captioned_city
from benchmarks.visitors import CITY, sign_in, wanderer

TITLE = "Requests, at the 95th percentile"
# By the name of the request and of its baseline: the work, whether it has a baseline, and its target in ms.
REQUESTS = {
    "panel": ("Region panel", True, 100),
    "similar": ("Similar regions", True, 100),
    "points": ("Photo points of a window, with scores", True, 100),
    "comparison": ("Two scored photos compared", True, 100),
    "name": ("Search by name", True, None),
    "shortlist": ("Shortlist of two conditions", True, None),
    "districts": ("District table", False, None),
    "area": ("Summary of a drawn area", False, None),
}
PAGES = {
    "Photos to compare, at random": f"{CITY}/compare/photos?order=random",
    "Photos to compare, the safest": f"{CITY}/compare/photos?order=highest&category=safety",
    "Embedding plot": f"{CITY}/embedding-plot",
    "Data page": f"/data/?city={NAME}",
    "An admin's list of cities": "/cities/",
    "An admin's page of the city": f"/cities/{NAME}/",
    "An admin's page of its photos": f"/cities/{NAME}/photos/",
    "An admin's page of its perception": f"/perception/{NAME}/",
    "A model version's page": f"/versions/{NAME}/1/",
}


def _p95(clients: Iterator[httpx.Client], url: Callable[[], str], count: int) -> float:
    """After one request that is not counted."""
    responses = [next(clients).get(url()).raise_for_status() for _ in range(1 + count)]
    return p95_ms(response.elapsed.total_seconds() for response in responses[1:])


def _search_while_training(bench: Bench, search: Callable[[], float]) -> float:
    """The job is another site's, so that this city stays as it is. Its worker takes the same cores."""
    other = captioned_city(bench, "training", regions=24)
    other.run("job pretrain town --set epochs=1000 --queue")
    with other.running("worker --queues gpu"):
        other.call(_wait_for_training)
        return search()


def _wait_for_training() -> None:
    from training.models import Job

    while (job := Job.objects.get()).stage != "Training":
        assert job.state in Job.ACTIVE, job.message
        time.sleep(0.5)


def measure(bench: Bench) -> Iterator[Figure]:
    site, count = large_city(bench), bench.count(100, least=20 if bench.scale >= 0.1 else 2)
    visitor, planners, admins = site.call(wanderer, 1), site.call(sign_in, 5), site.call(sign_in, 1, True)
    plain = {kind: site.plain("api.p95", kind) for kind in (*(k for k in REQUESTS if REQUESTS[k][1]), "words")}
    with site.serving() as url:
        # Several, to stay under each one's rate limits.
        clients, admin = ([httpx.Client(base_url=url, cookies=c, timeout=None) for c in s] for s in (planners, admins))
        timed = partial(_p95, cycle(clients))
        while clients[0].get(visitor.words_url()).status_code == httpx.codes.SERVICE_UNAVAILABLE:
            time.sleep(2)
        site.wait_until_idle()
        for kind, (work, _, limit) in REQUESTS.items():
            yield Figure(work, "API", timed(getattr(visitor, f"{kind}_url"), count), "ms", plain.get(kind), limit=limit)
        for work, path in PAGES.items():
            through = "API" if path.startswith("/api/") else "page"
            yield Figure(work, through, _p95(cycle(admin), partial(str, path), min(count, 5)), "ms")
        search = partial(timed, visitor.words_url, min(count, 40))
        yield Figure("Search in words", "API", search(), "ms", plain["words"], limit=500)
        yield Figure("The same while `pretrain` runs", "API", _search_while_training(bench, search), "ms", limit=500)
