"""Import votes or ratings from the browser."""

from typing import Literal

from pydantic import Field

from training.runner.kinds import JobKind, JobSettings, StoredFile
from training.runner.run import Run


class Settings(JobSettings):
    file: StoredFile = Field(min_length=1, description="A CSV or xlsx file.")
    holds: Literal["votes", "ratings"] = Field(
        "votes",
        description="Votes have left_id, right_id, winner and category. Ratings have id, then a column per category.",
    )
    replace: bool = Field(False, description="First remove what was imported earlier in the file's categories.")


def run(job: Run, settings: Settings) -> str:
    from perception.importers.ratings import import_ratings
    from perception.importers.votes import import_votes

    importer = import_votes if settings.holds == "votes" else import_ratings
    return str(importer(job.city, job.local_file(settings.file), replace=settings.replace, progress=job.progress))


KIND = JobKind("Import labels", "Import people's votes or ratings of the photos.", Settings, run, queue="cpu")
