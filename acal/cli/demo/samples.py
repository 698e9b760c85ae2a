"""What the demo plays: the tasks, and what each annotator will answer.

It is a real data set, or one of four samples. Nobody labelled those: their tasks are made up, and
their annotators are simulated.
"""

import base64
import colorsys
import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import permutations
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

import numpy as np
from PIL import Image, ImageDraw

from acal.data.annotations import Annotations
from acal.data.label_config import LabelConfig
from acal.errors import AcalError

_MOST_ANNOTATORS = 12


@dataclass(frozen=True)
class Script:
    title: str
    config: LabelConfig
    tasks: dict[str, dict[str, str]]
    """Each task's data, by item id."""
    answers: dict[str, dict[str, dict[str, str]]]
    """By annotator, item id and question. Nobody is asked about an item missing here."""
    ordinal: tuple[str, ...]
    notice: str
    """Whose labels these are."""


def script_of(annotations: Annotations, source: str, most_tasks: int) -> Script:
    """A real data set's first question, cut to a size that one machine replays in minutes."""
    if not annotations.text_columns:
        raise AcalError(f"{source} has no texts to show. Give them with --items and --text-column.")
    question, rows = annotations.question(), annotations.rows()
    texts = dict(zip(annotations.items.index, annotations.texts(), strict=True))
    rows = rows[
        rows["item_id"].isin([item for item, text in texts.items() if "".join(text).strip()])
    ]
    busiest = rows["annotator_id"].value_counts().index[:_MOST_ANNOTATORS]
    rows = rows[rows["annotator_id"].isin(busiest)]
    rows = rows[rows["item_id"].isin(rows["item_id"].unique()[:most_tasks])]
    columns = annotations.text_columns
    fields = ["text"] if len(columns) == 1 else [f"text_{n + 1}" for n in range(len(columns))]
    name = _plain_name(question.name, "_") or "label"
    shown = "".join(
        f'<Header size="5" value={quoteattr(column.replace("$", ""))}/>'
        f'<Text name="_{field}" value="${field}"/>'
        for column, field in zip(columns, fields, strict=True)
    )
    options = "".join(f"<Choice value={quoteattr(label)}/>" for label in question.labels)
    choices = f'<Choices name="{name}" toName="_{fields[-1]}" showInline="true">{options}</Choices>'
    answers: dict[str, dict[str, dict[str, str]]] = {}
    for annotator, own in rows.groupby("annotator_id", sort=True):
        account = _plain_name(str(annotator).partition("@")[0].lower(), "-") or "annotator"
        account += f"-{len(answers)}" if account in answers else ""
        labels = zip(own["item_id"], own["label"], strict=True)
        answers[account] = {item: {name: label} for item, label in labels}
    items = rows["item_id"].unique()
    return Script(
        title=f"Replay of {source}"[:50],
        config=LabelConfig.parse(f"<View>{shown}{choices}</View>"),
        tasks={item: dict(zip(fields, texts[item], strict=True)) for item in items},
        answers=answers,
        ordinal=() if question.scale == "nominal" else (name,),
        notice=(
            f"The labels are those of {source}, replayed: {len(items):,} of its "
            f"{len(texts):,} items, and {len(answers)} of its "
            f"{len(annotations.annotators):,} annotators."
        ),
    )


def _plain_name(name: str, joiner: str) -> str:
    return joiner.join(re.findall(r"[A-Za-z0-9]+", name))


_FOLDER = Path(__file__).parent
_FORMAL = re.compile(r"please|kindly|regards|advise|forward|reminder|advance|aware", re.IGNORECASE)
_TERSE_WORDS = 4
_READING_NOISE = 0.45


@dataclass(frozen=True)
class _Leaning:
    suspicion: float = 0
    between_lines: float = 0
    """Added where a message is only a little barbed, and so can be taken either way."""
    neutral_band: float = 0.6
    """How far from zero a reading must be to count as anything but neutral."""
    against_terse: float = 0
    against_formal: float = 0


_PANEL = {
    "charitable": _Leaning(suspicion=-0.7),
    "wary": _Leaning(suspicion=0.7, against_terse=0.3),
    "literal": _Leaning(neutral_band=1.4),
    "chatty": _Leaning(suspicion=-0.1, neutral_band=0.4, against_terse=1.2),
    "informal": _Leaning(against_formal=1.3),
}
# One camp finds formal words cold, and the other finds them polite but hears hints and curtness.
_CAMPS = {
    "trusting": _Leaning(suspicion=-0.3, between_lines=-1.1, against_terse=-0.6, against_formal=2),
    "wary": _Leaning(suspicion=0.3, between_lines=0.6, against_terse=1.4, against_formal=-1.6),
}
_CAMP_SIZE = 4
_SYSTEM_NOISE = 2.5
"""The larger it is, the less the two systems differ."""


def sample_config() -> str:
    # A wheel carries the file here; a checkout has it at the top.
    places = (_FOLDER / "label_config.xml", _FOLDER.parents[2] / "label_config.xml")
    return next(path for path in places if path.exists()).read_text(encoding="utf-8")


def sample_script() -> Script:
    """Messages between colleagues, and five annotators who each read them in their own way."""
    script = _tone_script(_messages(), _PANEL, np.random.default_rng(0))
    return replace(script, ordinal=(script.config.controls[0].name,))


def systems_script(seed: int = 0) -> Script:
    """The same messages, as drafts by two writing assistants, and annotators in two camps.

    The new assistant gets more of the warm ones. Annotators never see which one wrote what.
    """
    messages, rng = _messages(), np.random.default_rng(seed)
    panel = {f"{camp}-{n + 1}": one for camp, one in _CAMPS.items() for n in range(_CAMP_SIZE)}
    script = _tone_script(messages, panel, rng)
    sharpness = rng.normal([edge for _, edge in messages], _SYSTEM_NOISE)
    systems = np.where(sharpness > np.median(sharpness), "old assistant", "new assistant").tolist()
    return replace(
        script,
        title="Two writing assistants (simulated labels)",
        tasks={item: data | {"system": systems[int(item)]} for item, data in script.tasks.items()},
        notice="The messages and the two systems that drafted them are made up, and the annotators "
        "and their labels are simulated.",
    )


def _messages() -> list[tuple[str, float]]:
    """Each was written with an edge from -2 (warm) to 2 (barbed)."""
    with (_FOLDER / "messages.csv").open(encoding="utf-8", newline="") as file:
        return [(row["text"], float(row["edge"])) for row in csv.DictReader(file)]


def _tone_script(
    messages: list[tuple[str, float]], panel: Mapping[str, _Leaning], rng: np.random.Generator
) -> Script:
    """An annotator answers from a message's edge, their own leaning, and noise."""
    config = LabelConfig.parse(sample_config())
    (control,) = config.controls
    answers: dict[str, dict[str, dict[str, str]]] = {f"simulated-{name}": {} for name in panel}
    for number, (text, edge) in enumerate(messages):
        for name, leaning in panel.items():
            reading = edge + leaning.suspicion + rng.normal(0, _READING_NOISE)
            reading += leaning.between_lines * (edge == 1)
            reading += leaning.against_terse * (len(text.split()) <= _TERSE_WORDS)
            reading += leaning.against_formal * bool(_FORMAL.search(text))
            level = np.searchsorted([-leaning.neutral_band, leaning.neutral_band], reading)
            answers[f"simulated-{name}"][str(number)] = {control.name: control.labels[level]}
    return Script(
        title="Tone at work (simulated labels)",
        config=config,
        tasks={str(number): {"text": text} for number, (text, _) in enumerate(messages)},
        answers=answers,
        ordinal=(),
        notice="The messages are made up, and the annotators and their labels are simulated.",
    )


class _System(NamedTuple):
    wording: str
    detail: float
    manner: float
    """How much everyone likes its tone."""


_PREFERENCE_CONFIG = """<View>
  <Header value="Which answer is better? Click it."/>
  <Text name="prompt" value="$prompt"/>
  <View style="display: grid; grid-template-columns: 1fr 1fr; gap: 1em; margin-top: 1em">
    <Text name="first" value="$answer_a"/>
    <Text name="second" value="$answer_b"/>
  </View>
  <Pairwise name="better" toName="first,second"/>
</View>"""
_QUESTIONS = (
    ("How long do I boil an egg?", "About seven minutes", "the white sets before the yolk does"),
    ("When should I water tomatoes?", "In the morning", "wet leaves then dry before night"),
    ("How do I free a stuck zip?", "Rub it with a pencil", "graphite is a dry lubricant"),
    ("Where do I keep bread?", "Not in the fridge", "cold makes its starch go stale sooner"),
    ("How do I ripen an avocado?", "Bag it with a banana", "the banana gives off ethylene"),
    ("What removes limescale?", "Vinegar", "its acid dissolves the calcium carbonate"),
    ("Should I rinse rice?", "Usually, yes", "loose starch makes the grains stick"),
    ("How do I stop a door squeaking?", "Oil its hinges", "the noise is metal on dry metal"),
    ("Why is my cake dense?", "You mixed it too long", "mixing builds up gluten"),
    ("How do I dry wet shoes?", "Stuff them with paper", "it draws out water without heat"),
    ("When do I salt pasta water?", "Before the pasta", "it takes up salt as it swells"),
    ("How do I keep cut apple white?", "Add lemon juice", "acid slows the enzyme that browns it"),
    ("What gets wax out of cloth?", "Iron it under paper", "the paper soaks up what melts"),
    ("How do I open a tight jar?", "Warm the lid", "metal expands more than glass does"),
    ("Should meat rest after roasting?", "Yes, ten minutes", "its juices thicken as they cool"),
    ("How do I keep herbs fresh?", "Stand them in water", "cut stems go on drinking"),
    ("Why does my bicycle chain skip?", "It is worn", "a stretched chain rides over the teeth"),
    ("How do I stop a mirror fogging?", "Wipe it with soap", "water then spreads as a film"),
    ("When do I prune roses?", "In late winter", "they are about to put out new growth"),
    ("How do I cool a room at night?", "Open two windows", "air moves only if it has a way out"),
)
_SYSTEMS = {
    "terse": _System("{answer}.", -1.0, 0.2),
    "thorough": _System(
        "{answer}, because {reason}. Try it once, and adjust from there.", 1.0, 0.2
    ),
    "breezy": _System("Ooh, great question! {answer}! You've got this!", 0.0, -0.6),
}
_TASTES = {"hurried": -1.1, "practical": -0.8, "impatient": -1.3}
_TASTES |= {"curious": 1.2, "careful": 0.9, "studious": 1.0}


def preference_script() -> Script:
    """Preferences between the answers of three systems.

    Three annotators like an answer short, and three like it explained, so the team has two camps
    and the systems' win rates depend on who is asked.
    """
    rng = np.random.default_rng(0)
    tasks: dict[str, dict[str, str]] = {}
    answers: dict[str, dict[str, dict[str, str]]] = {f"simulated-{name}": {} for name in _TASTES}
    for prompt, answer, reason in _QUESTIONS:
        for first, second in permutations(_SYSTEMS, 2):
            item, one, other = str(len(tasks)), _SYSTEMS[first], _SYSTEMS[second]
            left, right = (s.wording.format(answer=answer, reason=reason) for s in (one, other))
            tasks[item] = {"prompt": prompt, "answer_a": left, "answer_b": right}
            tasks[item] |= {"model_a": first, "model_b": second}
            for name, taste in _TASTES.items():
                lead = taste * (one.detail - other.detail) + one.manner - other.manner
                lead += rng.normal(0, 0.7)
                answers[f"simulated-{name}"][item] = {"better": "left" if lead > 0 else "right"}
    return Script(
        title="Better answer (simulated labels)",
        config=LabelConfig.parse(_PREFERENCE_CONFIG),
        tasks=tasks,
        answers=answers,
        ordinal=(),
        notice="The answers are made up, and the annotators and their labels are simulated.",
    )


POSTER_CONFIG = """<View>
  <Image name="poster" value="$image" width="320px"/>
  <Header value="How calm does this poster feel?"/>
  <Rating name="calm" toName="poster" maxRating="5"/>
</View>"""
_POSTERS, _SIDE = 120, 160
_AGAINST_WARMTH = {"cool": 1.3, "airy": 0.9, "even": 0.1, "sunny": -0.8, "cosy": -1.2}


def poster(shapes: int, warmth: float, rng: np.random.Generator) -> str:
    """As a data address, so that no file has to be served. `warmth` is from -1 to 1."""

    def colour(lightness: float) -> tuple[int, ...]:
        hue = (0.33 - 0.28 * warmth + rng.normal(0, 0.04)) % 1
        return tuple(round(255 * part) for part in colorsys.hls_to_rgb(hue, lightness, 0.6))

    image = Image.new("RGB", (_SIDE, _SIDE), colour(0.88))
    pen = ImageDraw.Draw(image)
    for x, y, radius in rng.uniform(
        (0, 0, _SIDE / 25), (_SIDE, _SIDE, _SIDE / 6), (shapes, 3)
    ).tolist():
        shape = pen.ellipse if rng.random() < 0.6 else pen.rectangle
        shape((x - radius, y - radius, x + radius, y + radius), colour(rng.uniform(0.3, 0.7)))
    image.save(content := BytesIO(), "PNG")
    return f"data:image/png;base64,{base64.b64encode(content.getvalue()).decode()}"


def image_script() -> Script:
    """Ratings of abstract posters, which are drawn at random.

    An annotator rates one by how crowded and how warm it is, and they differ in how much the
    warmth matters.
    """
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
        config=LabelConfig.parse(POSTER_CONFIG),
        tasks=tasks,
        answers=answers,
        ordinal=(),
        notice="The posters are made up, and the annotators and their labels are simulated.",
    )
