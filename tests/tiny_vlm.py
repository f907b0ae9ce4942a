"""A random-weight SmolVLM of the real classes, small enough to run in milliseconds."""

import string

CHAT_TEMPLATE = (
    "{% for part in messages[0]['content'] %}{{ part['text'] if part['type'] == 'text' else '<image>' }}{% endfor %}"
    "<end_of_utterance>"
)


def save_tiny_vlm(folder):
    """Write a checkpoint that ``LocalVLM(str(folder))`` loads. It answers with gibberish, one character a token."""
    import torch
    from tokenizers import Tokenizer, decoders, models
    from transformers import Idefics3Config, Idefics3ForConditionalGeneration, Idefics3Processor, TokenizersBackend
    from transformers.models.idefics3.image_processing_pil_idefics3 import Idefics3ImageProcessorPil

    special = ["<pad>", "<unk>", "<end_of_utterance>", "<image>", "<fake_token_around_image>", "<global-img>"]
    vocabulary = {token: i for i, token in enumerate([*special, " ", ".", *string.ascii_lowercase])}
    tower = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    tokens = {"vocab_size": len(vocabulary), "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
    config = Idefics3Config(
        text_config={**tower, **tokens, "model_type": "llama", "initializer_range": 0.3},
        vision_config={**tower, "image_size": 64, "patch_size": 8},
        image_token_id=vocabulary["<image>"],
        pad_token_id=0,
        scale_factor=2,
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        Idefics3ForConditionalGeneration(config).save_pretrained(folder)
    characters = Tokenizer(models.BPE(vocabulary, [], unk_token="<unk>"))
    characters.decoder = decoders.Fuse()
    tokenizer = TokenizersBackend(
        tokenizer_object=characters, pad_token="<pad>", unk_token="<unk>", extra_special_tokens=special[2:]
    )
    images = Idefics3ImageProcessorPil(size={"longest_edge": 256}, max_image_size={"longest_edge": 64})
    Idefics3Processor(images, tokenizer, image_seq_len=16, chat_template=CHAT_TEMPLATE).save_pretrained(folder)
    return folder
