"""Upload a photo to compare, see it, share it and take it back."""

from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiTypes, extend_schema
from rest_framework.exceptions import ValidationError
from rest_framework.parsers import MultiPartParser
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from perception.sides import describe_side
from perception.uploads import keep_upload, own_uploads, visible_uploads
from perception.web import serializers as shapes


class Uploads(APIView):
    """Keep a photo for 24 hours, for its uploader's eyes only."""

    permission_classes = [AllowAny]
    parser_classes = [MultiPartParser]
    throttle_scope = "upload"

    @extend_schema(request=shapes.NewUpload, responses={201: shapes.Side})
    def post(self, request: Request) -> Response:
        if request.headers.get("Sec-Fetch-Site") == "cross-site":
            # Such a form arrives without the session cookie, and its answer would replace the visitor's session.
            raise ValidationError("Photos cannot be uploaded from another site.")
        upload = keep_upload(request, shapes.validated(shapes.NewUpload, request.data)["photo"])
        return Response(describe_side(upload), status=201)


class UploadImage(APIView):
    """An uploaded photo, without its metadata."""

    permission_classes = [AllowAny]

    @extend_schema(responses={(200, "image/jpeg"): OpenApiTypes.BINARY})
    def get(self, request: Request, pk: UUID) -> HttpResponse:
        jpeg = get_object_or_404(visible_uploads(request), pk=pk).jpeg
        return HttpResponse(bytes(jpeg), content_type="image/jpeg", headers={"Cache-Control": "private, no-store"})

    @extend_schema(responses={204: None})
    def delete(self, request: Request, pk: UUID) -> Response:
        get_object_or_404(own_uploads(request), pk=pk).delete()
        return Response(status=204)


class UploadSharing(APIView):
    """Let anyone who has the link see one's own upload, until it expires."""

    permission_classes = [AllowAny]

    @extend_schema(request=None, responses={204: None})
    def post(self, request: Request, pk: UUID) -> Response:
        get_object_or_404(visible_uploads(request), pk=pk)
        own_uploads(request).filter(pk=pk).update(is_shared=True)
        return Response(status=204)
