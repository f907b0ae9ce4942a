"""What callers need from a vision-language model, wherever it runs. Imports no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from PIL import Image


@dataclass(frozen=True)
class Prompt:
    """One user turn: the images in order, then the text."""

    text: str
    images: tuple[Image.Image, ...] = ()


class VLMError(Exception):
    """The model gave no answer. The message is safe to show: it holds no address and no key."""

    answers: Sequence[str | None] = ()
    """Those of the same call that did arrive, in the prompts' order, for a caller that keeps what was paid for."""


class VLM(Protocol):
    identity: str
    """Differs whenever the same prompt could get another answer. Safe to store and to show."""
    is_compact: bool
    """Too small to follow long instructions or to write JSON: ask it one short, plain thing."""
    batch_size: int
    """How many prompts a call needs to keep the model busy. Longer lists are split."""

    def generate(self, prompts: Sequence[Prompt], *, max_tokens: int, temperature: float = 0.0) -> list[str]:
        """One answer a prompt, in order. Temperature 0 is greedy. Raises ``VLMError``."""
        ...
