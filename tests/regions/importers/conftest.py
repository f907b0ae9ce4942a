import pytest

from regions.importers.cities import add_city
from regions.models import City
from tests.regions.importers.samples import squares


@pytest.fixture(autouse=True)
def own_storage(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "storage"


@pytest.fixture(scope="session")
def row_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("row") / "row.gpkg"
    squares().to_file(path)
    return path


@pytest.fixture
def city(db, row_file):
    """Four squares of 1 km in a row, 01 to 04 from the west."""
    add_city("row", regions=row_file)
    return City.objects.named("row")


@pytest.fixture
def committed(django_capture_on_commit_callbacks):
    """``with committed():`` runs what waits for the commit, which a test's transaction never reaches."""
    return lambda: django_capture_on_commit_callbacks(execute=True)
