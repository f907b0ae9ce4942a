import pytest

from tests.urbanportal.results_city import add_results, make_city


@pytest.fixture
def known(db):
    """Twelve regions of 0.01°, four to a row. Region ``i`` is predicted ``100 + i`` people, and ``10 * i`` observed."""
    return add_results(make_city())


@pytest.fixture
def get(client):
    """``get(path, **query)`` asks the map's API about Riverton, and checks the status."""

    def ask(path="", status=200, **query):
        response = client.get(f"/api/cities/riverton/map/{path}", query)
        assert response.status_code == status, response.content
        return response

    return ask
