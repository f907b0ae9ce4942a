import numpy as np
import pytest
import torch
from pyproj import Proj
from safetensors.torch import save_file
from torch.nn.functional import normalize

from training.urbanvlp.pretraining.fusion import Fusion, Layout
from training.urbanvlp.pretraining.location import LocationEncoder, equal_earth
from training.urbanvlp.pretraining.recipe import PretrainingError

pytestmark = pytest.mark.usefixtures("narrow_location_encoder")


def test_equal_earth_agrees_with_proj():
    lat_lon = np.random.default_rng(0).uniform((-90, -180), (90, 180), (50, 2))
    expected = np.transpose(Proj("+proj=eqearth +R=1")(lat_lon[:, 1], lat_lon[:, 0]))
    np.testing.assert_allclose(equal_earth(torch.from_numpy(lat_lon)), expected, atol=1e-9)


def test_geoclip_weights_load_by_their_published_names_and_decide_the_output(tmp_path):
    shapes = {"capsule.1": (8, 512), "capsule.3": (8, 8), "capsule.5": (8, 8), "head.0": (512, 8)}
    weights = {}
    for scale in ("LocEnc0", "LocEnc1", "LocEnc2"):
        weights[f"{scale}.capsule.0.b"] = torch.randn(256, 2)
        for layer, shape in shapes.items():
            weights |= {f"{scale}.{layer}.weight": torch.randn(shape), f"{scale}.{layer}.bias": torch.randn(shape[0])}
    save_file(weights, tmp_path / "geoclip.safetensors")
    first, second = LocationEncoder(), LocationEncoder()

    for encoder in (first, second):
        encoder.load_geoclip(str(tmp_path / "geoclip.safetensors"))

    seattle = torch.tensor([[47.6, -122.3]])
    torch.testing.assert_close(first(seattle), second(seattle))


def test_pickled_weights_are_refused(tmp_path):
    torch.save(LocationEncoder().geoclip.state_dict(), tmp_path / "weights.pth")
    with pytest.raises(PretrainingError, match="not a safetensors file"):
        LocationEncoder().load_geoclip(str(tmp_path / "weights.pth"))


def test_a_region_depends_on_its_own_photos_only_and_not_on_their_order(tmp_path):
    torch.manual_seed(0)
    fusion = Fusion(16)
    satellite, photos = normalize(torch.randn(3, 16)), normalize(torch.randn(5, 16))
    centres, places, owners = torch.rand(3, 2), torch.rand(5, 2), torch.tensor([0, 2, 0, 2, 2])
    torch.testing.assert_close(fusion(satellite, photos, Layout(centres, places, owners)), satellite)
    for aggregation in (fusion.photos, fusion.locations):
        torch.nn.init.normal_(aggregation.output.weight)
    fusion.save(tmp_path)

    together = Fusion.load(tmp_path)(satellite, photos, Layout(centres, places, owners))

    for region in range(3):
        own = (owners == region).nonzero()[:, 0].flip(0)
        alone = fusion(satellite[[region]], photos[own], Layout(centres[[region]], places[own], torch.zeros_like(own)))
        torch.testing.assert_close(alone[0], together[region])
    other_photos = fusion(satellite, -photos, Layout(centres, places, owners))
    assert torch.isclose(other_photos, together).all(1).tolist() == [False, True, False]
