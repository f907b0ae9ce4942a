import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from django.http import HttpResponse
from django.urls import path

from urbanportal.http_handler import AT_ONCE, PooledHandler

CROWD = 2 * AT_ONCE + 1
everyone = threading.Barrier(CROWD)
urlpatterns = [path("wait", lambda request: HttpResponse(str(everyone.wait(60))))]


def get_together(*paths):
    async def ask():
        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(PooledHandler()), base_url="http://localhost"
        ) as web:
            return await asyncio.gather(*map(web.get, paths))

    # In a thread of its own, in case Playwright's event loop runs in this one.
    with ThreadPoolExecutor() as pool:
        return pool.submit(asyncio.run, ask()).result()


@pytest.mark.urls(__name__)
def test_requests_that_wait_do_not_keep_others_out(db):
    assert sorted(int(response.text) for response in get_together(*["/wait"] * CROWD)) == list(range(CROWD))


def test_static_files_and_pages_keep_their_protective_headers(db):
    script, page = get_together("/static/map/main.js", "/sign-in/")
    assert "followCity" in script.text and "Content-Security-Policy" in page.headers
    assert script.headers["X-Content-Type-Options"] == page.headers["X-Content-Type-Options"] == "nosniff"
