"""The contrastive losses of equations 3 to 6."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

# Token similarities held at once: 256 MB in bf16.
CHUNK_ELEMENTS = 2**27


def contrast(image_to_text: Tensor, text_to_image: Tensor) -> Tensor:
    """Both directions' cross-entropy, summed. Each is ``(n, n)`` logits with a query a row and its match at its own."""
    matches = torch.arange(len(image_to_text), device=image_to_text.device)
    return cross_entropy(image_to_text, matches) + cross_entropy(text_to_image, matches)


def global_loss(images: Tensor, texts: Tensor, scale: Tensor) -> Tensor:
    """Equation 3, over unit vectors ``(n, dim)``. ``scale`` is one over the temperature."""
    logits = scale * images @ texts.T
    return contrast(logits, logits.T)


def token_loss(
    patches: Tensor, words: Tensor, lengths: Tensor, scale: Tensor, chunk_elements: int = CHUNK_ELEMENTS
) -> Tensor:
    """Equations 4 to 6, over unit vectors ``(n, patches, dim)`` and ``(n, positions, dim)``.

    Only the first ``lengths[i]`` positions of text ``i`` count. Similarities are made for a few images at a time, and
    ``max`` keeps only its winners' indices for the backward pass, so the whole four-way table never exists.
    """
    count, positions, _ = words.shape
    real = torch.arange(positions, device=words.device) < lengths[:, None]
    # A repeat of the first word cannot change a maximum, and saves masking the large table.
    flat_words = torch.where(real[..., None], words, words[:, :1]).flatten(0, 1)
    images_at_once = max(1, chunk_elements // (patches.shape[1] * len(flat_words)))
    by_patch, by_word = [], []
    for part in patches.split(images_at_once):
        similarity = (part @ flat_words.T).unflatten(2, (count, positions))
        by_patch.append(similarity.max(3).values.to(scale.dtype).mean(1))
        by_word.append((similarity.max(1).values.to(scale.dtype) * real).sum(2) / lengths)
    return contrast(scale * torch.cat(by_patch), scale * torch.cat(by_word).T)
