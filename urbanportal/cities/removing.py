"""Pages that take something away. Each says what will go before it goes."""

import shutil
from collections.abc import Collection

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from regions.access import admin_only, visible_city
from regions.models import Import, Photo
from regions.removal import delete_city, take_down_photo, undo_import
from regions.storage import delete_stored
from training.models import Job
from training.runner.kinds import job_kind
from training.runner.run import Run

UNFINISHED = (Job.State.FAILED, Job.State.CANCELLED)


def _delete_files(job: Job, keep: Collection[object] = ()) -> None:
    shutil.rmtree(Run.job_folder(job), ignore_errors=True)
    for name in job_kind(job.kind).file_settings():
        if str(stored := job.settings.get(name)).startswith("uploads/") and stored not in keep:
            delete_stored(stored)


def discard_job(job: Job, keep: Collection[object] = ()) -> None:
    """A job that did not finish keeps its uploads and downloads for a retry. This gives up on it."""
    _delete_files(job, keep)
    job.delete()


@admin_only
@require_POST
def discard(request: HttpRequest, name: str, pk: int) -> HttpResponse:
    discard_job(get_object_or_404(Job, city__name=name, pk=pk, state__in=UNFINISHED))
    return redirect("city", name)


@admin_only
def undo(request: HttpRequest, name: str, pk: int) -> HttpResponse:
    record = get_object_or_404(Import.objects.exclude(kind="regions"), city__name=name, pk=pk)
    if request.method != "POST":
        return render(request, "cities/undo.html", {"city": record.city, "record": record})
    undo_import(record)
    messages.success(request, f"The import of {record.source} is undone.")
    return redirect("city", name)


@admin_only
def take_down(request: HttpRequest, name: str, pk: int) -> HttpResponse:
    photo = get_object_or_404(Photo, city__name=name, pk=pk)
    if request.method != "POST":
        copies = Photo.objects.filter(image=photo.image_id).exclude(pk=pk).select_related("city")[:20]
        return render(request, "cities/take_down.html", {"city": photo.city, "photo": photo, "copies": copies})
    take_down_photo(photo)
    messages.success(request, f"The photo {photo.code} is taken down.")
    return redirect("city-photos", name)


@admin_only
def delete(request: HttpRequest, name: str) -> HttpResponse:
    city = visible_city(request.user, name)
    if request.POST.get("name", "").strip() != city.name:
        return render(request, "cities/delete.html", {"city": city, "is_mistyped": request.method == "POST"})
    unfinished = list(city.jobs.exclude(state=Job.State.DONE))
    delete_city(city)
    for job in unfinished:
        _delete_files(job)
    messages.success(request, f"{city.title} is deleted.")
    return redirect("cities")
