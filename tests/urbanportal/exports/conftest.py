import io

import pytest
from django.core.management import call_command

from tests.urbanportal.results_city import add_results, make_city


@pytest.fixture
def known(db, monkeypatch):
    """Batches are small, so that every export spans several."""
    monkeypatch.setattr("urbanportal.exports.table.BATCH_SIZE", 5)
    return add_results(make_city())


@pytest.fixture
def export(known, tmp_path):
    def run(table, filename, *options, city="riverton"):
        call_command("export", city, table, tmp_path / filename, *options, stdout=io.StringIO())
        return tmp_path / filename

    return run
