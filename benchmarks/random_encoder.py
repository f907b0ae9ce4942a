"""A SigLIP checkpoint with random weights: speed does not depend on their values."""

import json
import string
from pathlib import Path

import torch
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast, SiglipConfig, SiglipModel

from benchmarks.bench import Bench

COMPACT_ENCODER = "google/siglip2-base-patch16-224"


def save_random_encoder(folder: Path, tiny: bool = False) -> Path:
    """ViT-B/16 at 224 px, or a tiny one: 32 px images and 32 dimensions. A token is a character."""
    vocabulary = {token: i for i, token in enumerate(["<pad>", "<unk>", " ", *string.ascii_lowercase])}
    text = {"vocab_size": len(vocabulary), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1}
    vision = {}
    if tiny:
        tower = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 3, "num_attention_heads": 2}
        text, vision = text | tower, tower | {"image_size": 32, "patch_size": 8}
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        SiglipModel(SiglipConfig(text_config=text, vision_config=vision)).save_pretrained(folder)
    tokenizer = Tokenizer(models.BPE(vocabulary, [], unk_token="<unk>"))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>", unk_token="<unk>").save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps({"image_mean": [0.5] * 3, "image_std": [0.5] * 3}))
    return folder


def chosen_encoder(bench: Bench) -> str:
    if not (bench.random_weights or bench.tiny_models):
        return COMPACT_ENCODER
    folder = bench.folder / ("tiny-encoder" if bench.tiny_models else "random-encoder")
    return str(folder if folder.exists() else save_random_encoder(folder, bench.tiny_models))
