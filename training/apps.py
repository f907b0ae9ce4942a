from django.apps import AppConfig
from django.db.models.signals import post_delete


class TrainingConfig(AppConfig):
    name = "training"

    def ready(self) -> None:
        from training.runner.files import job_deleted

        post_delete.connect(job_deleted, sender=self.get_model("Job"))
