import threading

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from tests.tiny_vlm import save_tiny_vlm
from training.backbones.encoder import Encoder
from training.backbones.int8 import Int8Block, Int8Linear, attend, has_int8
from training.backbones.local_vlm import LocalVLM
from training.encoders import load_encoder
from training.urbanvlp.pretraining.model import UrbanVLP
from training.urbanvlp.pretraining.recipe import Recipe

CPU = torch.device("cpu")
pytestmark = pytest.mark.skipif(not has_int8(CPU), reason="needs an x86 CPU")


def pictures(count):
    pixels = np.random.default_rng(0).integers(256, size=(count, 4, 4, 3), dtype=np.uint8)
    return [Image.fromarray(one).resize((32, 32)) for one in pixels]


def relative_error(found, exact):
    return float((found.float() - exact.float()).norm() / exact.float().norm())


@pytest.mark.parametrize("seed", range(5))
@torch.no_grad()
def test_each_token_is_as_precise_as_the_next_however_large_its_neighbours(seed):
    torch.manual_seed(seed)
    first, second = nn.Linear(64, 24), nn.Linear(64, 8)
    tokens = torch.randn(2, 7, 64) * torch.logspace(0, 6, 7)[:, None]
    exact = torch.cat([first(tokens), second(tokens)], dim=-1)
    errors = (Int8Linear(first, second)(tokens) - exact).norm(dim=-1) / exact.norm(dim=-1)
    assert errors.max() < 0.02


@pytest.mark.parametrize("value", [0.0, 3.0, -3.0])
@torch.no_grad()
def test_the_largest_weights_and_inputs_together_do_not_overflow(value):
    layer = nn.Linear(64, 16)
    layer.weight.fill_(1)
    layer.weight[0] = 0
    tokens = torch.full((5, 64), value)
    torch.testing.assert_close(Int8Linear(layer)(tokens), layer(tokens), rtol=0.01, atol=1e-5)


@pytest.mark.parametrize(("length", "is_masked"), [(5, False), (300, False), (800, False), (5, True)])
def test_attention_in_bf16_is_that_of_torch_however_the_heads_are_split(length, is_masked):
    torch.manual_seed(length)
    query, key, value = torch.randn(3, 2, 3, length, 16).bfloat16()
    mask = torch.ones(length, length, dtype=torch.bool).tril() if is_masked else None
    exact = nn.functional.scaled_dot_product_attention(query.double(), key.double(), value.double(), mask)
    assert relative_error(attend(query, key, value, mask), exact) < 0.01


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@torch.no_grad()
def test_a_block_adds_what_the_exact_one_adds(tiny_encoder, dtype):
    torch.manual_seed(0)
    exact, rounded = (Encoder(tiny_encoder, CPU, one).towers["photo"].blocks[0] for one in (torch.float32, dtype))
    tokens = torch.randn(3, 16, 32)
    found = Int8Block(rounded)(tokens.to(dtype))
    assert found.dtype == dtype
    assert relative_error(found - tokens, exact(tokens, None) - tokens) < 0.03


def test_features_in_bf16_and_int8_stay_close_to_those_in_fp32(tiny_encoder):
    exact, rounded = (Encoder(tiny_encoder, CPU, dtype) for dtype in (torch.float32, torch.bfloat16))
    rounded.quantise()
    expected, found = (one.encode_images(pictures(6), "photo") for one in (exact, rounded))
    assert (found.detail - expected.detail).std() < 0.03 * expected.detail.std()
    assert (found.embedding * expected.embedding).sum(1).min() > 0.999


def test_features_stay_close_and_do_not_depend_on_the_batch(tiny_encoder):
    encoder, images = Encoder(tiny_encoder, CPU, torch.float32), pictures(6)
    exact, texts = encoder.encode_images(images, "photo"), encoder.encode_texts(["a park"])
    encoder.quantise()
    together, alone = encoder.encode_images(images, "photo"), encoder.encode_images(images[2:3], "photo")
    assert 0 < (together.detail - exact.detail).std() < 0.02 * exact.detail.std()
    assert (together.embedding * exact.embedding).sum(1).min() > 0.999
    np.testing.assert_allclose(alone.embedding[0], together.embedding[2], atol=1e-4)
    np.testing.assert_array_equal(encoder.encode_texts(["a park"]), texts)


def test_encoding_core_by_core_leaves_other_threads_their_cores(tiny_encoder):
    before, seen = torch.get_num_threads(), []
    torch.set_num_threads(2)
    list(Encoder(tiny_encoder, CPU).encode_files([lambda one=one: one for one in pictures(9)], "photo"))
    thread = threading.Thread(target=lambda: seen.append(torch.get_num_threads()))
    thread.start()
    thread.join()
    seen.append(torch.get_num_threads())
    torch.set_num_threads(before)
    assert seen == [2, 2]


def test_only_the_models_named_in_the_setting_run_in_int8(db, tiny_encoder, settings):
    assert not load_encoder.__wrapped__(tiny_encoder).towers["photo"].int8
    settings.INT8 = [tiny_encoder]
    assert len(load_encoder.__wrapped__(tiny_encoder).towers["photo"].int8) == 3


@pytest.mark.parametrize("trained_blocks", [1, None])
def test_every_trained_block_still_gets_a_gradient(tiny_encoder, trained_blocks):
    model = UrbanVLP(tiny_encoder, Recipe(trained_blocks=trained_blocks), CPU)
    model.quantise()
    rows = model.frozen_part("photo", torch.from_numpy(np.stack(pictures(2))))
    model.encode_images("photo", rows)[0][:, 0].sum().backward()
    trained = [block.mlp.fc1.weight.grad is not None for block in model.towers["photo"].blocks]
    assert trained == [not trained_blocks, not trained_blocks, True]


@torch.no_grad()
def test_the_vlm_sees_nearly_the_same(tmp_path):
    vlm = LocalVLM(str(save_tiny_vlm(tmp_path)), CPU)
    pixels = torch.randn(1, 1, 3, 64, 64, generator=torch.Generator().manual_seed(0))
    exact = vlm.model.model.get_image_features(pixels, return_dict=True).pooler_output[0]
    vlm.quantise()
    assert (
        0 < relative_error(vlm.model.model.get_image_features(pixels, return_dict=True).pooler_output[0], exact) < 0.03
    )
