"""Generated requests to every operation of the API. Set API_EXAMPLES for a longer run."""

import os

import PIL.Image
import pytest
import schemathesis
from django.core.cache import cache
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from rest_framework.authtoken.models import Token
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from regions.images import image_path
from regions.models import Image

EXAMPLES = int(os.environ.get("API_EXAMPLES", "5"))


def test_the_schema_is_valid_openapi_and_describes_every_view(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yaml")
    assert "/api/cities/{name}/exports/{table}.{extension}" in (tmp_path / "schema.yaml").read_text()


def real_path(operation, known):
    """Made-up names would only ever meet a 404."""
    row = known.city.photos.earliest("pk") if "/photos/" in operation.path else known.regions[0]
    real = {"name": known.city.name, "id": row.pk}
    return {one.name: real[one.name] for one in operation.path_parameters if one.name in real}


def faults_of(operation, known, headers, examples):
    faults = {}
    path = real_path(operation, known)
    cases = [operation.as_strategy(mode, path_parameters=path or None) for mode in schemathesis.GenerationMode]

    @seed(0)
    @settings(
        max_examples=examples, phases=[Phase.generate], database=None, deadline=None, suppress_health_check=HealthCheck
    )
    @given(st.one_of(cases))
    def send(case):
        cache.clear()  # The rate limits would answer in place of the views.
        try:
            response = case.call(headers=headers)
            if response.status_code >= 500 and b"no worker is running" not in response.content:
                faults[response.status_code] = (case.path_parameters, case.query, case.body)
            elif response.status_code < 300:
                case.validate_response(response, checks=[status_code_conformance, response_schema_conformance])
        except BaseExceptionGroup as mismatches:
            faults["schema"] = str(mismatches.exceptions[0])

    send()
    return faults


@pytest.mark.django_db(transaction=True)
def test_no_request_causes_a_server_error_or_an_answer_outside_the_schema(known, admin_user, monkeypatch):
    monkeypatch.setattr("urbanportal.search.words.ask", lambda *_, **__: known.satellite[:1].tolist())
    for image in Image.objects.all():
        default_storage.save(image_path(image.pk), ContentFile(b""))
        PIL.Image.new("RGB", (8, 8)).save(default_storage.path(image_path(image.pk)), "PNG")
    schema = schemathesis.openapi.from_wsgi("/api/schema/", get_wsgi_application())
    headers = {"Authorization": f"Token {Token.objects.create(user=admin_user).key}"}
    operations = [result.ok() for result in schema.get_all_operations()]
    faults = {operation.label: faults_of(operation, known, headers, EXAMPLES) for operation in operations}
    assert len(faults) > 20
    assert not any(faults.values()), "\n".join(f"{label}: {found}" for label, found in faults.items() if found)
