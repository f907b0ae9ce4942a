"""Take a city from imported data to a finished map."""

from typing import Any

from pydantic import Field

from regions.errors import UnavailableError, UserError
from training.models import PretrainedEncoder
from training.runner.kinds import JobKind, JobSettings
from training.runner.run import Run


class Settings(JobSettings):
    captions: bool = Field(False, description="Also caption every image. About 3 s each on two CPU cores.")
    pretrain: bool = Field(False, description="Also caption, pretrain an encoder on the captions, and fit again.")


def run(job: Run, settings: Settings) -> str:
    outcomes = []

    def step(kind: str, **values: Any) -> bool:
        """A step that the city lacks the data for does not hold up the others."""
        try:
            outcomes.append(job.step(kind, **values))
        except UnavailableError:
            raise
        except UserError as lack:
            outcomes.append(f"Skipped {kind}: {lack}")
            job.log(outcomes[-1])
            return False
        return True

    step("embed")
    if not job.city.is_reference:
        step("finetune")
    if job.city.photos.exists():
        step("calibrate")
    if settings.captions or settings.pretrain:
        step("caption")
    if settings.pretrain and step("pretrain"):
        step("finetune", encoder=PretrainedEncoder.objects.filter(cities=job.city).latest("pk").name)
    return "\n".join(outcomes)


KIND = JobKind("Build", "Everything that the map needs: embeddings, predictions and perception.", Settings, run)
