"""A SigLIP checkpoint with random weights, and image files to feed it: speed depends on neither's content."""

import argparse
import json
import string
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast, SiglipConfig, SiglipModel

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


def encoder_options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--random-weights", action="store_true", help="the real architecture, with no download")
    parser.add_argument("--tiny", action="store_true", help="a toy model, to check that the benchmark runs")
    parser.add_argument("--device", type=torch.device, default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    return parser


def chosen_encoder(options: argparse.Namespace, scratch: Path) -> str:
    """Apply ``encoder_options``, say what runs, and return the encoder's source."""
    torch.set_num_threads(options.threads)
    is_cuda = options.device.type == "cuda"
    hardware = torch.cuda.get_device_name() if is_cuda else f"CPU ({torch.backends.cpu.get_cpu_capability()})"
    print(f"{hardware}, {options.threads} threads, torch {torch.__version__}", flush=True)
    if options.random_weights or options.tiny:
        return str(save_random_encoder(scratch / "encoder", options.tiny))
    return COMPACT_ENCODER


def write_jpegs(folder: Path, size: tuple[int, int], count: int = 32) -> list[Path]:
    """Blotches with grain, which compress about as a street photo does."""
    random = np.random.default_rng(0)
    paths = [folder / f"{size[0]}x{size[1]}-{i}.jpg" for i in range(count)]
    for path in paths:
        blotches = Image.fromarray(random.integers(20, 235, (size[1] // 16, size[0] // 16, 3), dtype=np.uint8))
        grain = random.integers(-10, 10, (size[1], size[0], 1))
        Image.fromarray((np.asarray(blotches.resize(size)) + grain).clip(0, 255).astype(np.uint8)).save(
            path, quality=85
        )
    return paths


def open_jpeg(path: Path, size: int) -> Image.Image:
    """As the site opens a stored image for an encoder of ``size`` pixels."""
    with Image.open(path) as image:
        image.draft("RGB", (2 * size, 2 * size))
        return image.convert("RGB")
