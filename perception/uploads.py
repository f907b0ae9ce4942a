"""Photos that visitors bring to the compare page."""

import hashlib
import secrets
from io import BytesIO
from typing import IO

import PIL.Image
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from perception.models import Upload, VLMAnswer
from regions.errors import UnavailableError, UserError
from regions.images import decode

MOST_BYTES = 30 * 10**6
MOST_KEPT = 2000
KEPT_SIDE = 1600
SESSION_KEY = "upload_owner"


def _owner(request: HttpRequest) -> str:
    return f"user:{request.user.pk}" if request.user.is_authenticated else request.session.get(SESSION_KEY, "")


def own_uploads(request: HttpRequest) -> QuerySet[Upload]:
    """Those made before signing in stay the visitor's own."""
    owners = [_owner(request), request.session.get(SESSION_KEY, "")]
    return Upload.objects.filter(owner__in=owners, expires_at__gt=timezone.now())


def visible_uploads(request: HttpRequest) -> QuerySet[Upload]:
    """Not even admins see the others'."""
    return Upload.objects.filter(Q(pk__in=own_uploads(request)) | Q(is_shared=True), expires_at__gt=timezone.now())


def keep_upload(request: HttpRequest, file: IO[bytes]) -> Upload:
    forget_expired()
    if Upload.objects.count() >= MOST_KEPT:
        raise UnavailableError("This site holds as many uploads as it can. Try again later.")
    try:
        image = decode(file, at_least=KEPT_SIDE)
    except PIL.Image.DecompressionBombError:
        raise UserError("That photo has too many pixels. Shrink it and try again.") from None
    except (OSError, ValueError, SyntaxError):
        raise UserError("That is not a whole JPEG, PNG, WebP or HEIC photo.") from None
    image.thumbnail((KEPT_SIDE, KEPT_SIDE))
    image.info.clear()
    image.save(jpeg := BytesIO(), "JPEG", quality=95, subsampling=0)
    if not _owner(request):
        request.session[SESSION_KEY] = secrets.token_hex(16)
    content = jpeg.getvalue()
    return Upload.objects.create(owner=_owner(request), jpeg=content, sha256=hashlib.sha256(content).hexdigest())


def forget_expired(**signal: object) -> None:
    """Expired uploads are hidden at once; this removes their bytes, and what a VLM said of them."""
    for model in (Upload, VLMAnswer):
        # Looking first keeps a page from waiting for SQLite's write lock when there is nothing to do.
        if (expired := model.objects.filter(expires_at__lte=timezone.now())).exists():
            expired.delete()
