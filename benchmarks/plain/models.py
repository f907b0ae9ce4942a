"""The models as their cards use them: stock transformers in fp32. Like the method packages, this needs no Django."""

import time
from copy import deepcopy
from pathlib import Path

import torch
from PIL import Image
from torch.nn.functional import cross_entropy, normalize
from transformers import AutoModel, AutoModelForImageTextToText, AutoProcessor, SiglipImageProcessorPil

from benchmarks.bench import PHOTOS_A_REGION
from training.backbones.device import best_device


@torch.inference_mode()
def images_a_second(source: str, paths: list[Path]) -> float:
    """In batches, from files to vectors, which are not stored."""
    device = best_device()
    model = AutoModel.from_pretrained(source, dtype=torch.float32).to(device).eval()
    side, size = model.config.vision_config.image_size, 32 if device.type == "cuda" else 8
    processor = SiglipImageProcessorPil(size={"height": side, "width": side})

    def encode(batch: list[Path]) -> None:
        inputs = processor([Image.open(path) for path in batch], return_tensors="pt").to(device)
        model.get_image_features(**inputs).pooler_output.cpu()

    encode(paths[:size])
    start = time.perf_counter()
    for first in range(0, len(paths), size):
        encode(paths[first : first + size])
    return len(paths) / (time.perf_counter() - start)


def caption_seconds(source: str, path: Path, tokens: int) -> float:
    """One question about one photo, with image splitting on, answered in exactly so many tokens."""
    processor = AutoProcessor.from_pretrained(source)
    model = AutoModelForImageTextToText.from_pretrained(source, dtype=torch.float32).to(best_device())
    chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "Describe this image."}]}]
    start = time.perf_counter()
    text = processor.apply_chat_template(chat, add_generation_prompt=True)
    inputs = processor(text=text, images=[Image.open(path)], return_tensors="pt").to(model.device)
    model.generate(**inputs, min_new_tokens=tokens, max_new_tokens=tokens)
    return time.perf_counter() - start


def regions_a_second(source: str, regions: int, steps: int) -> float:
    """The paper's two losses on all weights, at ``regions`` a step. Its tensors are on the device already."""
    device = best_device()
    model = AutoModel.from_pretrained(source, dtype=torch.float32).to(device)
    satellite = deepcopy(model.vision_model)
    model.text_model.embeddings.token_embedding.requires_grad_(False)
    optimizer = torch.optim.AdamW([*model.parameters(), *satellite.parameters()], lr=3e-6)
    side, images = model.config.vision_config.image_size, round((1 + PHOTOS_A_REGION) * regions)
    pixels = torch.randn(images, 3, side, side, device=device)
    ids = torch.randint(3, 20, (images, 64), device=device)

    def step() -> float:
        tiles, photos, texts = satellite(pixels[:regions]), model.vision_model(pixels[regions:]), model.text_model(ids)
        fused = normalize(tiles.pooler_output + photos.pooler_output[:regions])
        whole = fused @ normalize(texts.pooler_output[:regions]).T
        patches, words = photos.last_hidden_state, texts.last_hidden_state[regions:]
        table = torch.einsum("ipd,twd->itpw", normalize(patches, dim=2), normalize(words, dim=2))
        scores = (whole, whole.T, table.max(3).values.mean(2), table.max(2).values.mean(2).T)
        loss = sum(cross_entropy(50 * one, torch.arange(len(one), device=device)) for one in scores)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    step()
    start = time.perf_counter()
    for _ in range(steps):
        step()
    return regions * steps / (time.perf_counter() - start)
