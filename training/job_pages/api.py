"""Launch and follow jobs from a program. Admins only."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.pagination import PageNumberPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from training.job_pages.serializers import JobKindSerializer, JobSerializer
from training.models import Job
from training.runner import launch
from training.runner.kinds import job_kind, kind_names


class JobPages(PageNumberPagination):
    page_size = 100


class Jobs(mixins.CreateModelMixin, viewsets.ReadOnlyModelViewSet[Job]):
    """Jobs, the latest first. Launching one that is already queued or running returns that one."""

    queryset = Job.objects.select_related("city")
    serializer_class = JobSerializer
    pagination_class = JobPages
    lookup_value_converter = "int"

    def perform_create(self, serializer: Any) -> None:
        asked = serializer.validated_data
        serializer.instance = launch.launch(asked["kind"], asked["city"], asked.get("settings"))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: int) -> Response:
        """Stop the job. Finished work is kept."""
        launch.cancel(self.get_object())
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: int) -> Response:
        """Queue a failed or cancelled job again."""
        launch.retry(self.get_object())
        return self.retrieve(request)


class JobKinds(APIView):
    """The kinds of job and their settings."""

    @extend_schema(responses=JobKindSerializer(many=True))
    def get(self, request: Request) -> Response:
        kinds = {name: job_kind(name) for name in kind_names()}
        rows = [
            {**vars(kind), "name": name, "settings": kind.settings.model_json_schema()} for name, kind in kinds.items()
        ]
        return Response(JobKindSerializer(rows, many=True).data)
