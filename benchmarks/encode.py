"""Images a second from files to features, beside a stock fp32 transformers loop over the same files."""

import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import cycle, takewhile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, SiglipImageProcessorPil

from benchmarks.random_encoder import chosen_encoder, encoder_options, open_jpeg, write_jpegs
from training.backbones.device import can_compile
from training.backbones.encoder import Encoder, Opener
from training.backbones.views import cut_views

PHOTO = "photos, 640 × 480"
SIZES = {PHOTO: (640, 480), "panoramas, 2048 × 664, 4 views each": (2048, 664), "small JPEGs, 224 × 224": (224, 224)}


def rate(counts: Iterable[int]) -> float:
    start = time.perf_counter()
    return sum(counts) / (time.perf_counter() - start)


def for_seconds(items: Sequence, seconds: float) -> Iterator:
    end = time.perf_counter() + seconds
    return takewhile(lambda _: time.perf_counter() < end, cycle(items))


@torch.inference_mode()
def stock_rate(source: str, device: torch.device, paths: list[Path], seconds: float) -> float:
    model = AutoModel.from_pretrained(source, dtype=torch.float32).to(device).eval()
    side = model.config.vision_config.image_size
    processor = SiglipImageProcessorPil(size={"height": side, "width": side})

    def encode(batch: list[Path]) -> int:
        inputs = processor([Image.open(path) for path in batch], return_tensors="pt").to(device)
        return len(model.get_image_features(**inputs).pooler_output.cpu())

    batch = paths if device.type == "cuda" else paths[:8]
    encode(batch)
    return rate(map(encode, for_seconds([batch], seconds)))


def our_rate(encoder: Encoder, openers: Sequence[Opener], seconds: float) -> float:
    """The clock runs until the images that were read ahead are encoded too."""
    return rate(len(chunk.embedding) for chunk in encoder.encode_files(for_seconds(openers, seconds), "photo"))


def main(scratch: Path) -> None:
    parser = encoder_options(__doc__)
    parser.add_argument("--seconds", type=float, default=4, help="for each figure")
    options = parser.parse_args()
    source = chosen_encoder(options, scratch)
    encoder = Encoder(source, options.device)
    on_gpu = options.device.type == "cuda"
    files = {name: write_jpegs(scratch, size) for name, size in SIZES.items() if on_gpu or name == PHOTO}
    inputs = {name: [partial(open_jpeg, path, encoder.size) for path in paths] for name, paths in files.items()}
    if on_gpu:
        views = np.stack([cut_views(opener(), "photo", encoder.size) for opener in inputs[PHOTO]])
        np.save(scratch / "views.npy", views)
        cached = np.load(scratch / "views.npy", mmap_mode="r")
        inputs["cached views, uint8"] = [partial(cached.__getitem__, i) for i in range(len(cached))]

    stock = stock_rate(source, options.device, files[PHOTO], options.seconds)
    print(f"{stock:9.1f} images/s  stock fp32, {PHOTO}", flush=True)
    for compiled in (False, True) if can_compile(options.device) else (False,):
        encoder.compile(compiled)
        start = time.perf_counter()
        list(encoder.encode_files(inputs[PHOTO][:1] * (encoder.batch_size + 2), "photo"))
        print(f"{encoder.dtype}, {'compiled' if compiled else 'eager'}, warm after {time.perf_counter() - start:.0f} s")
        for name, openers in inputs.items():
            ours = our_rate(encoder, openers, options.seconds)
            print(f"{ours:9.1f} images/s  {ours / stock:5.1f}×  {name}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
