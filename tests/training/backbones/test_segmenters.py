import json

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import SegformerConfig, SegformerForSemanticSegmentation

from training.backbones.ade_segmenter import ADE_CLASSES, AdeSegmenter
from training.backbones.encoder import Encoder
from training.backbones.zero_shot_segmenter import VOCABULARY, ZeroShotSegmenter
from training.urbanvlp.captions.features import FEATURES

LABELS = ["bed ", *(f"{names[-1]}, a synonym" for names in ADE_CLASSES.values())]


def noise(height, width):
    return Image.fromarray(np.random.default_rng(0).integers(0, 255, (height, width, 3), np.uint8))


def save_segformer(folder, labels, sees):
    """A real SegFormer that gives every pixel the class ``sees``."""
    stages = {"depths": [1], "sr_ratios": [8], "hidden_sizes": [8], "num_attention_heads": [1], "mlp_ratios": [1]}
    config = SegformerConfig(
        **stages,
        num_encoder_blocks=1,
        patch_sizes=[16],
        strides=[16],
        decoder_hidden_size=8,
        id2label=dict(enumerate(labels)),
    )
    model = SegformerForSemanticSegmentation(config)
    model.decode_head.classifier.bias.data[labels.index(sees)] = 1000
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.2] * 3}))
    return str(folder)


def test_both_segmenters_know_the_same_13_features():
    assert list(VOCABULARY) == list(ADE_CLASSES) == list(FEATURES)
    assert len(FEATURES) == 13


@pytest.mark.parametrize(("sees", "expected"), [("palm, a synonym", {"tree": 1.0}), ("bed ", {})])
def test_ade_classes_are_grouped_and_others_count_for_nothing(tmp_path, sees, expected):
    (shares,) = AdeSegmenter(save_segformer(tmp_path, LABELS, sees)).shares([noise(30, 40)])
    assert shares == dict.fromkeys(FEATURES, 0.0) | expected


def test_a_model_with_other_classes_is_refused(tmp_path):
    with pytest.raises(ValueError, match="no ADE20K class for person"):
        AdeSegmenter(save_segformer(tmp_path, ["cat", "dog"], "cat"))


def test_zero_shot_shares_of_a_frame_or_a_panorama_add_up(tiny_encoder):
    for shares in ZeroShotSegmenter(Encoder(tiny_encoder)).shares([noise(30, 40), noise(40, 160)]):
        assert list(shares) == list(FEATURES)
        assert sum(shares.values()) == pytest.approx(1)


def test_a_stray_patch_joins_those_that_look_like_it(tiny_encoder, monkeypatch):
    """Blue above and grey below, where the encoder takes one grey patch for a car."""
    encoder = Encoder(tiny_encoder)
    segmenter = ZeroShotSegmenter(encoder)
    segmenter._words = torch.eye(13, device=encoder.device).split(1)
    encoder.model.logit_scale.data.fill_(np.log(50))
    labels = [list(FEATURES).index(name) for name in ["sky"] * 8 + ["road"] * 8]
    patches = torch.eye(13, device=encoder.device)[labels]
    patches[10, list(FEATURES).index("light_vehicle")] = 1.5
    monkeypatch.setattr(encoder.towers["photo"], "dense", lambda tokens: patches[None])
    photo = Image.new("RGB", (32, 32), "grey")
    photo.paste("blue", (0, 0, 32, 16))
    (shares,) = segmenter.shares([photo])
    assert shares["light_vehicle"] == 0
    assert (shares["sky"], shares["road"]) == pytest.approx((0.5, 0.5), abs=0.03)
