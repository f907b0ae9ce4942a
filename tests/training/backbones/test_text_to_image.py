import string

import numpy as np
import torch
from diffusers import AutoencoderKL, EulerDiscreteScheduler, StableDiffusionXLPipeline, UNet2DConditionModel
from transformers import CLIPTextConfig, CLIPTextModel, CLIPTextModelWithProjection, CLIPTokenizer

from training.backbones.text_to_image import TextToImage


def save_tiny_sdxl(folder):
    torch.manual_seed(0)
    tokens = [
        "<|startoftext|>",
        "<|endoftext|>",
        *string.ascii_lowercase,
        *(f"{c}</w>" for c in string.ascii_lowercase),
    ]
    tokenizer = CLIPTokenizer(vocab={token: i for i, token in enumerate(tokens)}, merges=[], model_max_length=16)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "projection_dim": 8, "num_attention_heads": 1}
    text = CLIPTextConfig(**sizes, num_hidden_layers=2, vocab_size=len(tokens), bos_token_id=0, eos_token_id=1)
    unet = UNet2DConditionModel(
        sample_size=8,
        block_out_channels=(8,),
        layers_per_block=1,
        norm_num_groups=2,
        down_block_types=("CrossAttnDownBlock2D",),
        up_block_types=("CrossAttnUpBlock2D",),
        attention_head_dim=2,
        cross_attention_dim=16,
        addition_embed_type="text_time",
        addition_time_embed_dim=2,
        projection_class_embeddings_input_dim=6 * 2 + 8,
    )
    vae = AutoencoderKL(block_out_channels=(8,), norm_num_groups=2)
    encoders = CLIPTextModel(text), CLIPTextModelWithProjection(text)
    scheduler = EulerDiscreteScheduler(steps_offset=1)
    StableDiffusionXLPipeline(vae, *encoders, tokenizer, tokenizer, unet, scheduler).save_pretrained(folder)
    return str(folder)


def test_the_picture_depends_on_the_text_alone(tmp_path, monkeypatch):
    monkeypatch.setattr("training.backbones.text_to_image.STEPS", 2)
    road, park, road_again = map(np.asarray, TextToImage(save_tiny_sdxl(tmp_path)).draw(["a road", "a park", "a road"]))
    assert road.shape == (8, 8, 3)
    assert np.array_equal(road, road_again)
    assert not np.array_equal(road, park)
