"""A vision transformer's blocks with 8-bit matrix products, for inference on x86 CPUs.

Each token is scaled by its own range. That needs no calibration images, and an image's features do not depend on
the others in its batch.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm, scaled_dot_product_attention

GELUS = ("gelu", "gelu_new", "gelu_pytorch_tanh")
# So many attention scores stay in a core's cache.
SCORES_AT_ONCE = 500_000


def has_int8(device: torch.device) -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available()


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> Tensor:
    """In bf16 on a CPU, plain products of a few heads at a time are twice as fast as torch's fused kernel."""
    if query.dtype != torch.bfloat16 or mask is not None:
        return scaled_dot_product_attention(query, key, value, mask)
    length, width = query.shape[-2:]
    heads = max(1, SCORES_AT_ONCE // length**2)
    parts = (one.flatten(0, 1).split(heads) for one in (query * width**-0.5, key, value))
    return torch.cat([(q @ k.mT).softmax(-1) @ v for q, k, v in zip(*parts, strict=True)]).view(query.shape)


class Int8Linear:
    def __init__(self, *layers: Any) -> None:
        """Layers that read the same input. Their outputs come side by side."""
        weight = torch.cat([layer.weight.detach() for layer in layers]).float()
        self.bias = torch.cat([layer.bias.detach() for layer in layers]).float()
        # Without VNNI, a CPU adds neighbouring products in 16 bits. With each pair of weights within 128 that cannot
        # overflow, so every CPU gets the same sums.
        pairs = weight.unflatten(1, (-1, 2)).sum(2)
        self.steps = torch.cat([weight, pairs], 1).abs().amax(1).clamp(min=1e-12) / 127
        levels = (weight / self.steps[:, None]).round()
        self.packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None)
        self.row_sums = levels.sum(1) * self.steps
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, tokens: Tensor) -> Tensor:
        """float32 ``(..., inputs)`` to ``(..., outputs)``."""
        low, high = tokens.amin(-1, keepdim=True).clamp_(max=0), tokens.amax(-1, keepdim=True)
        step = (high - low).clamp_(min=1e-12) / 254
        # Zero must fall on a level: most of what follows a GELU is nearly zero, and its errors would add up.
        zero = (-low / step).round_()
        levels = torch.addcmul(zero + 0.5, tokens, 1 / step).to(torch.uint8)
        sums = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, self.packed, self.steps, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, sums.addcmul_(zero, self.row_sums, value=-1), step, out=sums)


class Int8Block(nn.Module):
    """Stands in for an encoder layer of CLIP, SigLIP or SmolVLM, with the weights that the layer has now."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        attention, mlp = layer.self_attn, layer.mlp
        self.heads: int = attention.num_heads
        self.norms = [
            (norm.normalized_shape, norm.weight.detach().float(), norm.bias.detach().float(), norm.eps)
            for norm in (layer.layer_norm1, layer.layer_norm2)
        ]
        self.qkv = Int8Linear(attention.q_proj, attention.k_proj, attention.v_proj)
        self.mix, self.widen, self.narrow = map(Int8Linear, (attention.out_proj, mlp.fc1, mlp.fc2))
        # The exact GELU has the fastest kernel, and is nearer to its tanh forms than a level is wide.
        self.activation = gelu if mlp.config.hidden_act in GELUS else mlp.activation_fn

    def forward(self, tokens: Tensor, mask: Tensor | None = None) -> Tensor:
        """Attention runs in the precision of ``tokens``."""
        stream = tokens.float()
        qkv = self.qkv(layer_norm(stream, *self.norms[0])).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        query, key, value = qkv.to(tokens.dtype, memory_format=torch.contiguous_format)
        attended = attend(query, key, value, mask)
        stream = self.mix(attended.transpose(1, 2).flatten(2).float()).add_(stream)
        hidden = self.activation(self.widen(layer_norm(stream, *self.norms[1])))
        return self.narrow(hidden).add_(stream).to(tokens.dtype)
