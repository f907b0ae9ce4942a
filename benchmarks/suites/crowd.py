"""Planners who each keep the map's WebSocket open, and click again a random while after the last answer."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import httpx
from websockets.asyncio.client import connect

from benchmarks.bench import Bench
from benchmarks.figures import Figure, p95_ms
from benchmarks.large_city import NAME, large_city
from benchmarks.large_city import size as size
from benchmarks.visitors import CITY, Wanderer, sign_in, wanderer

TITLE = "50 planners at once"
PLANNERS = 50
PAUSE_SECONDS = 2
CLICKS = {"panel": 0.35, "points": 0.2, "layer": 0.15, "similar": 0.1, "comparison": 0.1, "name": 0.1}


@dataclass
class Tally:
    times: list[float] = field(default_factory=list)
    errors: int = 0


class Planner:
    def __init__(self, url: str, cookies: dict[str, str], visitor: Wanderer, tally: Tally) -> None:
        self.url, self.visitor, self.tally = url, visitor, tally
        self.client = httpx.AsyncClient(base_url=url, cookies=cookies, timeout=30, verify=False)
        self.cookie = f"sessionid={cookies['sessionid']}"

    async def get(self, path: str) -> httpx.Response | None:
        start = time.perf_counter()
        try:
            return (await self.client.get(path)).raise_for_status()
        except httpx.HTTPError:
            self.tally.errors += 1
            return None
        finally:
            self.tally.times.append(time.perf_counter() - start)

    async def click(self, layers: list[str]) -> None:
        kind = self.visitor.rng.choice(list(CLICKS), p=list(CLICKS.values()))
        if kind == "layer":
            await self.get(f"{CITY}/map/values?layer={self.visitor.rng.choice(layers)}")
        elif kind != "panel":
            await self.get(getattr(self.visitor, f"{kind}_url")())
        elif panel := await self.get(f"{CITY}/map/regions/{(region := self.visitor.pictured_region())}"):
            photo = panel.json()["photos"][0]
            await asyncio.gather(
                self.get(f"{CITY}/regions/{region}/satellite?size=small"), self.get(f"{CITY}/map/photos/{photo}")
            )
            await self.get(f"{CITY}/photos/{photo}/image?size=medium")

    async def browse(self, layers: list[str], pause: float, duration: float) -> None:
        socket = f"{self.url.replace('http', 'ws')}/ws/cities/{NAME}/"
        end = time.perf_counter() + duration
        await asyncio.sleep(self.visitor.rng.exponential(pause))
        async with (
            self.client,
            connect(socket, origin=self.url, additional_headers={"Cookie": self.cookie}, proxy=None),
        ):
            while (left := end - time.perf_counter()) > 0:
                await self.click(layers)
                await asyncio.sleep(min(left, self.visitor.rng.exponential(pause)))


async def _crowd(url: str, cookies: list[dict[str, str]], visitor: Wanderer, pause: float, duration: float) -> Tally:
    layers, tally = [layer["key"] for layer in httpx.get(f"{url}{CITY}/map/").json()["layers"]], Tally()
    await asyncio.gather(*(Planner(url, one, visitor, tally).browse(layers, pause, duration) for one in cookies))
    return tally


def measure(bench: Bench) -> Iterator[Figure]:
    site, duration = large_city(bench), 30 if bench.scale >= 0.1 else 1
    visitor, cookies = site.call(wanderer, 2), site.call(sign_in, PLANNERS)
    with site.serving() as url:
        site.wait_until_idle()
        asyncio.run(_crowd(url, cookies[:1], visitor, 0, duration / 10))
        paced = asyncio.run(_crowd(url, cookies, visitor, PAUSE_SECONDS, duration))
        start = time.perf_counter()
        rushed = asyncio.run(_crowd(url, cookies, visitor, 0, duration / 3))
        rate = len(rushed.times) / (time.perf_counter() - start)
    yield Figure(f"A click every {PAUSE_SECONDS} s each: p95 of requests", "API", p95_ms(paced.times), "ms", limit=300)
    yield Figure("With no pause: p95 of requests", "API", p95_ms(rushed.times), "ms")
    yield Figure("With no pause: throughput", "API", rate, "requests/s")
    yield Figure("Errors, in both runs", "API", paced.errors + rushed.errors, "", limit=1)
