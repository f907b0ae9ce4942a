"""The image and text towers of CLIP and SigLIP, opened up so that they can be run block by block.

A tower shares its weights with the transformers model that it was made from.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn

from training.backbones.int8 import Int8Block


def _run_block(block: nn.Module, tokens: Tensor, causal: bool) -> Tensor:
    return block(tokens, None, is_causal=causal)


@cache
def _compiled_block() -> Callable[[nn.Module, Tensor, bool], Tensor]:
    """All blocks share one graph, which compiles in seconds where a whole model takes minutes."""
    return torch.compile(_run_block)


class Tower(nn.Module):
    """``stem`` makes ``(n, tokens, width)``, ``blocks`` refine it, ``norm`` and ``head`` lead to the shared space."""

    def __init__(self, stem: nn.Module, blocks: nn.ModuleList, norm: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.stem, self.blocks, self.norm, self.head = stem, blocks, norm, head
        self.causal = False
        self.compiled = False
        self.int8: list[Int8Block] = []
        """Copies that run in the place of the first blocks. Nothing can be trained through them."""

    def run(self, tokens: Tensor, start: int = 0, stop: int | None = None) -> Tensor:
        """Pass tokens through ``blocks[start:stop]``."""
        tokens = tokens.contiguous()
        for block in [*self.int8, *self.blocks[len(self.int8) :]][start:stop]:
            if isinstance(block, Int8Block):
                tokens = block(tokens)
            # A batch of one would need a graph of its own.
            elif self.compiled and len(tokens) > 1:
                torch._dynamo.maybe_mark_dynamic(tokens, 0)
                # Images and texts keep separate graphs: a recomputed block must meet the graph that first ran it.
                torch._dynamo.mark_static(tokens, 1)
                tokens = _compiled_block()(block, tokens, self.causal)
            else:
                tokens = _run_block(block, tokens, self.causal)
        return tokens


class ImageTower(Tower):
    def __init__(self, model: Any) -> None:
        vision = model.vision_model
        self.class_tokens = int(hasattr(model, "visual_projection"))
        """CLIP pools by a class token before the patches; SigLIP has none and pools by attention."""
        if self.class_tokens:
            stem, head = nn.Sequential(vision.embeddings, vision.pre_layrnorm), model.visual_projection
        else:
            stem, head = vision.embeddings, vision.head
        super().__init__(stem, vision.encoder.layers, vision.post_layernorm, head)

    def pool(self, tokens: Tensor) -> Tensor:
        """``(n, dim)``: each image in the shared space."""
        return self.head(self.norm(tokens[:, 0] if self.class_tokens else tokens))

    def dense(self, tokens: Tensor) -> Tensor:
        """``(n, patches, dim)``: each patch in the shared space, as if it were pooled alone."""
        patches = self.norm(tokens[:, self.class_tokens :])
        if self.class_tokens:
            return self.head(patches)
        attention, width = self.head.attention, patches.shape[-1]
        values = nn.functional.linear(patches, attention.in_proj_weight[-width:], attention.in_proj_bias[-width:])
        attended = attention.out_proj(values)
        return attended + self.head.mlp(self.head.layernorm(attended))


class TextTower(Tower):
    def __init__(self, model: Any) -> None:
        text = model.text_model
        clip = hasattr(model, "text_projection")
        head = model.text_projection if clip else text.head
        super().__init__(text.embeddings, text.encoder.layers, text.final_layer_norm, head)
        self.causal = clip

    def pool(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        """``(n, dim)``. CLIP reads a text's last token; SigLIP reads the last position, padding or not."""
        last = tokens[torch.arange(len(tokens), device=tokens.device), lengths - 1] if self.causal else tokens[:, -1]
        return self.dense(last)

    def dense(self, tokens: Tensor) -> Tensor:
        """``(n, positions, dim)``: each token in the shared space."""
        return self.head(self.norm(tokens))
