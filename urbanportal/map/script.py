"""The map's ES modules as one, since a browser takes longer to ask for forty files than to draw the largest city.

They are joined in the order in which it would run them, so their top-level names must differ.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import etag, require_safe

STATIC = (settings.ASSETS / "static").resolve()
IMPORT = re.compile(r'^import \{[\w\s,]*\} from "(.+)";\n', re.MULTILINE)


def _after_its_imports(path: Path, seen: set[Path]) -> Iterator[str]:
    if path not in seen:
        seen.add(path)
        source = path.read_text("utf-8")
        for name in IMPORT.findall(source):
            yield from _after_its_imports((path.parent / name).resolve(), seen)
        yield f"// ==== {path.relative_to(STATIC).as_posix()}\n{IMPORT.sub('', source)}"


@cache
def _joined() -> bytes:
    return "\n".join(_after_its_imports(STATIC / "map/main.js", set())).encode()


@require_safe
@cache_control(no_cache=True)
@gzip_page
@etag(lambda _: hashlib.sha256(_joined()).hexdigest()[:16])
def map_script(request: HttpRequest) -> HttpResponse:
    return HttpResponse(_joined(), content_type="text/javascript; charset=utf-8")
