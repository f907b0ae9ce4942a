"""CPU seconds to describe a street photo with the compact VLM, beside stock transformers on the same model."""

import argparse
import time

import numpy as np
import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from benchmarks.real_data import real_data
from training.backbones.local_vlm import LocalVLM
from training.urbanvlp.captions.prompts import answer_options, caption_prompts
from training.urbanvlp.captions.subject import Subject

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
OPTIONS = answer_options(0, is_short=True)


def stock_seconds(subjects: list[Subject]) -> float:
    """As the model card has it: fp32, image splitting on, one photo and one question at a time."""
    processor = AutoProcessor.from_pretrained(MODEL)
    model = AutoModelForImageTextToText.from_pretrained(MODEL, dtype=torch.float32)
    start = time.process_time()
    for subject in subjects:
        prompt = caption_prompts(subject, 0, is_short=True)[0]
        chat = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt.text}]}]
        text = processor.apply_chat_template(chat, add_generation_prompt=True)
        inputs = processor(text=text, images=[subject.image], return_tensors="pt")
        model.generate(**inputs, max_new_tokens=OPTIONS["max_tokens"])
    return (time.process_time() - start) / len(subjects)


def our_seconds(subjects: list[Subject]) -> float:
    vlm = LocalVLM(MODEL, torch.device("cpu"))
    start = time.process_time()
    vlm.generate([prompt for subject in subjects for prompt in caption_prompts(subject, 0, is_short=True)], **OPTIONS)
    return (time.process_time() - start) / len(subjects)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=16)
    parser.add_argument("--stock-photos", type=int, default=2)
    options = parser.parse_args()
    paths = sorted((real_data("seattle") / "photos").iterdir())[: options.photos]
    subjects = [Subject(path.stem, "photo", Image.open(path), np.empty(0)) for path in paths]
    ours = our_seconds(subjects)
    print(f"{ours:6.1f} CPU s a photo  ours, two questions", flush=True)
    stock = stock_seconds(subjects[: options.stock_photos])
    print(f"{stock:6.1f} CPU s a photo  stock, one question: {stock / ours:.1f}× as long")


if __name__ == "__main__":
    main()
