import os

import pytest

from tests.regions.sources.stand_ins import running_stand_ins


@pytest.fixture
def open_data():
    """Stand-ins for the open-data services; ``variables`` points a site to them."""
    with running_stand_ins() as services:
        services.variables = {f"URBANPORTAL_{name}": value for name, value in services.settings.items()}
        yield services


@pytest.fixture
def production_stack():
    if not (os.environ.get("DATABASE_URL") and os.environ.get("CELERY_BROKER_URL")):
        pytest.skip("needs PostGIS and Redis; see docs/development.md")
