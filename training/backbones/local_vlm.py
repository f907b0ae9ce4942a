"""A vision-language model run in this process through transformers."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

from training.backbones.device import best_device, best_dtype
from training.backbones.vlm import Prompt

COMPACT_PARAMETERS = 1_000_000_000


class LocalVLM:
    def __init__(self, source: str, device: torch.device | None = None) -> None:
        """``source`` is a hub name or a folder."""
        self.identity = source
        self.device = device or best_device()
        self.dtype = best_dtype(self.device)
        self.processor: Any = AutoProcessor.from_pretrained(source)
        self.processor.tokenizer.padding_side = "left"
        model = AutoModelForImageTextToText.from_pretrained(source, dtype=self.dtype, use_safetensors=True)
        self.model: Any = model.to(self.device).eval()
        self.is_compact: bool = self.model.num_parameters() < COMPACT_PARAMETERS
        self.batch_size = 16
        if self.model.config.model_type in ("idefics3", "smolvlm"):
            # Splitting enlarges every image to 2,048 px and reads it as up to 17 tiles.
            self.processor.image_processor.do_image_splitting = False
            self.processor.image_processor.size = self.processor.image_processor.max_image_size

    def generate(self, prompts: Sequence[Prompt], *, max_tokens: int, temperature: float = 0.0) -> list[str]:
        sampling = {"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}
        answers = []
        for start in range(0, len(prompts), self.batch_size):
            inputs = self._inputs(prompts[start : start + self.batch_size])
            with torch.inference_mode():
                ids = self.model.generate(**inputs, max_new_tokens=max_tokens, **sampling)
            answers += self.processor.batch_decode(ids[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        return [answer.strip() for answer in answers]

    def _inputs(self, prompts: Sequence[Prompt]) -> Any:
        chats = [
            [{"role": "user", "content": [*({"type": "image"} for _ in p.images), {"type": "text", "text": p.text}]}]
            for p in prompts
        ]
        texts = self.processor.apply_chat_template(chats, add_generation_prompt=True)
        images = [list(p.images) for p in prompts] if any(p.images for p in prompts) else None
        return self.processor(text=texts, images=images, padding=True, return_tensors="pt").to(self.device, self.dtype)
