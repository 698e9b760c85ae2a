"""Made-up pictures, and an image encoder small enough to make on the spot."""

import io

import numpy as np
from PIL import Image, ImageDraw

SHAPES = ("disc", "bars", "cross")


def picture(shape, seed=0, kind="PNG"):
    """The file of a shape in a random place, size and colour."""
    rng = np.random.default_rng(seed)
    image = Image.new("RGB", (96, 96), tuple(rng.integers(200, 256, 3)))
    draw, colour = ImageDraw.Draw(image), tuple(rng.integers(0, 120, 3))
    (x, y), reach = rng.integers(36, 60, 2), rng.integers(22, 34)
    if shape == "disc":
        draw.circle((x, y), reach, colour)
    elif shape == "bars":
        for left in range(x - reach, x + reach, 12):
            draw.line((left, y - reach, left, y + reach), colour, 5)
    else:
        draw.line((x - reach, y - reach, x + reach, y + reach), colour, 7)
        draw.line((x - reach, y + reach, x + reach, y - reach), colour, 7)
    return file_of(image, kind)


def file_of(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def tiny_encoder(folder, family="resnet"):
    """Random weights, saved as a classifier or a two-part model, as published ones are."""
    import torch
    import transformers as t

    torch.manual_seed(0)
    small = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    small |= {"num_hidden_layers": 1}
    seeing = small | {"image_size": 32, "patch_size": 8}
    processor = t.ViTImageProcessorPil(size={"height": 32, "width": 32})
    if family == "resnet":
        config = t.ResNetConfig(embedding_size=16, hidden_sizes=[48], depths=[1])
        model = t.ResNetForImageClassification(config)
    elif family == "vit":
        model = t.ViTForImageClassification(t.ViTConfig(**seeing))
    else:
        letters = [letter + end for letter in "abcdefghijklmnopqrstuvwxyz" for end in ("", "</w>")]
        words = {word: n for n, word in enumerate([*letters, "<|startoftext|>", "<|endoftext|>"])}
        t.CLIPTokenizer(words, []).save_pretrained(folder)
        reading = small | {"vocab_size": 54, "bos_token_id": 52, "eos_token_id": 53}
        config = t.CLIPConfig(text_config=reading, vision_config=seeing, projection_dim=8)
        model = t.CLIPModel(config)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return str(folder)
