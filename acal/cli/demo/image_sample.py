"""A sample of ratings of abstract posters, which are drawn at random.

Nobody labelled these. Each simulated annotator rates a poster by how crowded and how warm it is,
and they differ in how much the warmth matters.
"""

import base64
import colorsys
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw

from acal.cli.demo.script import Script
from acal.data.label_config import LabelConfig

CONFIG = """<View>
  <Image name="poster" value="$image" width="320px"/>
  <Header value="How calm does this poster feel?"/>
  <Rating name="calm" toName="poster" maxRating="5"/>
</View>"""
_POSTERS, _SIDE = 120, 160
_AGAINST_WARMTH = {"cool": 1.3, "airy": 0.9, "even": 0.1, "sunny": -0.8, "cosy": -1.2}


def poster(shapes: int, warmth: float, rng: np.random.Generator, side: int = _SIDE) -> str:
    """As a data address, so that no file has to be served. `warmth` is from -1 to 1."""

    def colour(lightness: float) -> tuple[int, ...]:
        hue = (0.33 - 0.28 * warmth + rng.normal(0, 0.04)) % 1
        return tuple(round(255 * part) for part in colorsys.hls_to_rgb(hue, lightness, 0.6))

    image = Image.new("RGB", (side, side), colour(0.88))
    pen = ImageDraw.Draw(image)
    for x, y, radius in rng.uniform(
        (0, 0, side / 25), (side, side, side / 6), (shapes, 3)
    ).tolist():
        shape = pen.ellipse if rng.random() < 0.6 else pen.rectangle
        shape((x - radius, y - radius, x + radius, y + radius), colour(rng.uniform(0.3, 0.7)))
    image.save(content := BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"


def image_script() -> Script:
    tasks, rng = {}, np.random.default_rng(0)
    answers: dict[str, dict[str, dict[str, str]]] = {f"simulated-{n}": {} for n in _AGAINST_WARMTH}
    for item in map(str, range(_POSTERS)):
        crowding, warmth = rng.uniform(-1, 1, 2).tolist()
        tasks[item] = {"image": poster(round(10 * 6**crowding), warmth, rng)}
        for name, against in _AGAINST_WARMTH.items():
            calm = 3 - 1.5 * crowding - against * warmth + rng.normal(0, 0.4)
            answers[f"simulated-{name}"][item] = {"calm": str(min(max(round(calm), 1), 5))}
    return Script(
        title="Calm posters (simulated labels)",
        config=LabelConfig.parse(CONFIG),
        tasks=tasks,
        answers=answers,
        ordinal=(),
        notice="The posters are made up, and the annotators and their labels are simulated.",
    )
