"""Answer a batch with a language model, as ``generate`` does but without repeated or idle work.

Prompts that start alike, as questions about one image do, have that start read once. A finished answer leaves the
batch. Of the checkpoint's generation settings, only the tokens that end an answer apply.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import DynamicCache

# As in transformers, a sample is drawn from so many of the likeliest tokens.
CANDIDATES = 50


@dataclass(frozen=True)
class Embedded:
    """A prompt's token embeddings, in two parts. Neither is empty."""

    start: Tensor
    rest: Tensor
    start_key: Hashable
    """Equal only where ``start`` is."""


class _Reader:
    """A batch of texts that the model has read so far."""

    def __init__(self, decoder: Any, rows: int) -> None:
        self.decoder, self.cache = decoder, DynamicCache(config=decoder.config)
        self.mask = torch.zeros(rows, 0, dtype=torch.long, device=decoder.device)

    def read(self, parts: Sequence[Tensor]) -> Tensor:
        """Continue each text. Returns the state at its last token."""
        embeddings = pad_sequence(list(parts), batch_first=True, padding_side="left")
        width = embeddings.shape[1]
        is_token = torch.arange(width, 0, -1) <= torch.tensor([len(part) for part in parts])[:, None]
        self.mask = torch.cat([self.mask, is_token.to(self.mask)], 1)
        output = self.decoder(
            inputs_embeds=embeddings,
            attention_mask=self.mask,
            position_ids=(self.mask.cumsum(1)[:, -width:] - 1).clamp(min=0),
            cache=self.cache,
            use_cache=True,
        )
        return output.last_hidden_state[:, -1]

    def select(self, rows: Tensor) -> None:
        self.cache.batch_select_indices(rows)
        self.mask = self.mask[rows]


def _next_tokens(logits: Tensor, temperature: float) -> Tensor:
    if not temperature:
        return logits.argmax(1)
    best, tokens = logits.float().topk(min(CANDIDATES, logits.shape[1]))
    return tokens.gather(1, (best / temperature).softmax(1).multinomial(1))[:, 0]


def answer_tokens(model: Any, prompts: Sequence[Embedded], max_tokens: int, temperature: float) -> list[list[int]]:
    """Temperature 0 is greedy."""
    starts = {prompt.start_key: prompt.start for prompt in prompts}
    reader = _Reader(model.get_decoder(), len(starts))
    reader.read(list(starts.values()))
    reader.select(torch.tensor([list(starts).index(prompt.start_key) for prompt in prompts], device=model.device))

    ends = torch.tensor(model.generation_config.eos_token_id, device=model.device)
    answers: list[list[int]] = [[] for _ in prompts]
    rows, parts = torch.arange(len(prompts), device=model.device), [prompt.rest for prompt in prompts]
    for _ in range(max_tokens):
        tokens = _next_tokens(model.get_output_embeddings()(reader.read(parts)), temperature)
        for row, token in zip(rows.tolist(), tokens.tolist(), strict=True):
            answers[row].append(token)
        going = torch.isin(tokens, ends, invert=True).nonzero()[:, 0]
        if not len(going):
            break
        if len(going) < len(rows):
            reader.select(going)
            rows, tokens = rows[going], tokens[going]
        parts = list(model.get_input_embeddings()(tokens[:, None]))
    return answers
