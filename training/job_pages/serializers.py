from rest_framework import serializers

from regions.models import City
from training.models import Job


class JobSerializer(serializers.ModelSerializer[Job]):
    city = serializers.SlugRelatedField[City](slug_field="name", queryset=City.objects.all())
    settings = serializers.DictField(required=False, help_text="See /api/job-kinds/ for each kind's schema.")
    is_active = serializers.BooleanField(read_only=True)
    waiting_for = serializers.SerializerMethodField()

    class Meta:
        model = Job
        read_only_fields = [
            *("id", "queue", "state", "is_active", "waiting_for", "cancel_requested", "message", "worker"),
            *("stage", "done", "total", "seconds_left", "created_at", "started_at", "finished_at"),
        ]
        fields = ["kind", "city", "settings", *read_only_fields]

    def get_waiting_for(self, job: Job) -> str:
        return job.waiting_for()


class JobKindSerializer(serializers.Serializer):
    name = serializers.CharField()
    title = serializers.CharField()
    description = serializers.CharField()
    queue = serializers.CharField()
    settings = serializers.DictField(help_text="A JSON schema.")
