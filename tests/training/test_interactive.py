import os
import sqlite3
import time
from contextlib import closing

import numpy as np
import pytest
from django.core.cache import caches

from regions.errors import UnavailableError
from training.encoders import load_encoder
from training.interactive import ask
from training.runner.recovery import tidy_up


def test_a_page_gets_a_warm_models_answer_with_no_write_to_the_database(
    warm_worker, tiny_encoder, django_assert_max_num_queries
):
    with django_assert_max_num_queries(3) as queries:
        answer = ask("training.encoders.encode_texts", encoder=tiny_encoder, texts=["a park"])
    np.testing.assert_allclose(answer, load_encoder(tiny_encoder).encode_texts(["a park"]))
    assert {query["sql"].split()[0] for query in queries.captured_queries} == {"SELECT"}


def test_search_in_words_answers_while_a_job_is_saving(demo_site):
    if "DATABASE_URL" in demo_site.env:
        pytest.skip("only the embedded database has one writer")
    client = demo_site.admin
    with closing(sqlite3.connect(demo_site.home / "portal.sqlite3", timeout=60)) as job:
        job.execute("BEGIN IMMEDIATE")
        found = client.get("/api/cities/demo/search/words", params={"q": "a park"}, timeout=60)
    assert found.status_code == 200
    assert found.json()["regions"]


def test_a_page_is_told_when_no_worker_is_running(db):
    with pytest.raises(UnavailableError, match="no worker is running"):
        ask("training.encoders.encode_texts", encoder="any", texts=[])


def test_a_worker_calls_only_functions_that_answer_pages(warm_worker, tmp_path):
    with pytest.raises(UnavailableError, match="The model failed"):
        ask("os.makedirs", name=str(tmp_path / "made"))
    assert not (tmp_path / "made").exists()


def test_an_answer_that_no_page_collected_leaves_the_disk(db, settings, tmp_path):
    settings.HOME, folder = tmp_path, tmp_path / "broker/answers"
    files = {"BACKEND": "django.core.cache.backends.filebased.FileBasedCache", "LOCATION": folder}
    settings.CACHES = settings.CACHES | {"answers": files}
    caches["answers"].set("old", "A private street.")
    (old,) = folder.iterdir()
    os.utime(old, (time.time() - 600,) * 2)
    caches["answers"].set("awaited", "A park.")
    tidy_up()
    assert not old.exists()
    assert caches["answers"].get("awaited") == "A park."
