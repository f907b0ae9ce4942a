import numpy as np
import pytest
import torch
from scipy.special import log_softmax
from torch.nn.functional import normalize

from training.urbanvlp.pretraining.losses import global_loss, token_loss


def unit(*shape):
    return normalize(torch.randn(*shape, dtype=torch.float64), dim=-1).requires_grad_()


def plain_token_loss(patches, words, lengths, scale):
    """Equations 4 to 6, pair by pair."""
    total = 0
    for i in range(len(patches)):
        to_texts = [(patches[i] @ text[:n].T).amax(1).mean() for text, n in zip(words, lengths, strict=True)]
        to_images = [(words[i, : lengths[i]] @ image.T).amax(1).mean() for image in patches]
        total -= sum((scale * torch.stack(row)).log_softmax(0)[i] for row in (to_texts, to_images))
    return total / len(patches)


def test_global_loss_is_equation_3():
    torch.manual_seed(0)
    images, texts = unit(5, 8), unit(5, 8)
    logits = 7 * (images @ texts.T).detach().numpy()
    expected = -(np.trace(log_softmax(logits, 1)) + np.trace(log_softmax(logits, 0))) / 5
    assert global_loss(images, texts, torch.tensor(7.0)).item() == pytest.approx(expected)


@pytest.mark.parametrize("images_at_once", [1, 3, 100])
def test_chunked_token_loss_equals_the_plain_one_in_value_and_gradient(images_at_once):
    torch.manual_seed(images_at_once)
    patches, words, lengths = unit(7, 5, 8), unit(7, 6, 8), torch.tensor([1, 6, 3, 2, 6, 4, 5])
    scale = torch.tensor(20.0, dtype=torch.float64, requires_grad=True)

    chunked = token_loss(patches, words, lengths, scale, chunk_elements=images_at_once * 5 * 7 * 6)

    plain = plain_token_loss(patches, words, lengths, scale)
    torch.testing.assert_close(chunked, plain)
    torch.testing.assert_close(*(torch.autograd.grad(loss, (patches, words, scale)) for loss in (chunked, plain)))


def test_token_loss_never_keeps_the_whole_table_of_similarities():
    kept = {}

    def keep(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        loss = token_loss(unit(16, 49, 4), unit(16, 32, 4), torch.full((16,), 32), torch.tensor(1.0), chunk_elements=1)

    assert loss.requires_grad
    assert sum(kept.values()) < 0.1 * (16 * 49 * 16 * 32 * 8)
