"""Answer each request in one step on a pooled thread.

Django's own handler changes threads twice for each middleware, and opens the database again for every request. That
takes longer than most of this site's views.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.db import close_old_connections
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.http.response import ResponseHeaders
from servestatic.middleware import ServeStaticMiddleware

# Far more than cores, since a request may wait for a model, a lock or an index.
THREADS = 100
# Threads that compute at once mostly fight over the interpreter, so requests take turns. One that outlasts its turn
# goes on, but lets the next one in.
AT_ONCE, TURN_SECONDS = 3, 0.1


class _StaticFiles(ServeStaticMiddleware):
    @staticmethod
    async def aserve(static_file: Any, request: HttpRequest) -> Any:
        """Each is read at once. ServeStatic would start a thread for it, which takes longer than to read it."""
        found = static_file.get_response(request.method, request.META)
        with found.file or BytesIO() as file:
            response = HttpResponse(file.read(), status=found.status)
        response.headers = ResponseHeaders(dict(found.headers))
        return response


class PooledHandler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._pool, self._turns = ThreadPoolExecutor(THREADS, "request"), asyncio.Semaphore(AT_ONCE)
        self._respond = _StaticFiles(self._in_turn)

    async def get_response_async(self, request: HttpRequest) -> Any:
        return await self._respond(request)

    async def _in_turn(self, request: HttpRequest) -> HttpResponseBase:
        in_thread = sync_to_async(self._in_thread, thread_sensitive=False, executor=self._pool)
        async with self._turns:
            response = asyncio.ensure_future(in_thread(request))
            await asyncio.wait([response], timeout=TURN_SECONDS)
        return await response

    def _in_thread(self, request: HttpRequest) -> HttpResponseBase:
        """Django's signals, which would look after the connection, run in another thread."""
        close_old_connections()
        try:
            return self.get_response(request)
        finally:
            close_old_connections()
