import numpy as np
import pytest

from tests.generated_regions import Grid, observe


@pytest.fixture
def grid():
    return Grid(side=8)


@pytest.fixture
def prices(grid):
    return grid.values()


@pytest.fixture
def city(db, grid, prices):
    """Public, with imagery, and house prices in three regions out of four."""
    city = grid.add_city("home", is_public=True)
    observe(city, "house_price", np.where(np.arange(grid.count) % 4, prices, np.nan))
    return city
