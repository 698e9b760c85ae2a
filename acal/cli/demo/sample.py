"""The sample: made-up messages between colleagues, and a simulated panel that reads them.

Nobody labelled these. Each message was written with an `edge` from -2 (warm) to 2 (barbed), and
each simulated annotator answers from that edge, their own leaning, and noise.
"""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from acal.cli.demo.script import Script
from acal.data.label_config import LabelConfig

_FOLDER = Path(__file__).parent
_FORMAL = re.compile(r"please|kindly|regards|advise|forward|reminder|advance|aware", re.IGNORECASE)
_TERSE_WORDS = 4
_NOISE = 0.45


@dataclass(frozen=True)
class _Leaning:
    suspicion: float = 0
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


def sample_config() -> str:
    # A wheel carries the file here; a checkout has it at the top.
    places = (_FOLDER / "label_config.xml", _FOLDER.parents[2] / "label_config.xml")
    return next(path for path in places if path.exists()).read_text(encoding="utf-8")


def sample_script() -> Script:
    with (_FOLDER / "messages.csv").open(encoding="utf-8", newline="") as file:
        messages = list(csv.DictReader(file))
    config, rng = LabelConfig.parse(sample_config()), np.random.default_rng(0)
    (control,) = config.controls
    answers: dict[str, dict[str, dict[str, str]]] = {f"simulated-{name}": {} for name in _PANEL}
    for number, message in enumerate(messages):
        for name, leaning in _PANEL.items():
            reading = float(message["edge"]) + leaning.suspicion + rng.normal(0, _NOISE)
            reading += leaning.against_terse * (len(message["text"].split()) <= _TERSE_WORDS)
            reading += leaning.against_formal * bool(_FORMAL.search(message["text"]))
            level = np.searchsorted([-leaning.neutral_band, leaning.neutral_band], reading)
            answers[f"simulated-{name}"][str(number)] = {control.name: control.labels[level]}
    return Script(
        title="Tone at work (simulated labels)",
        config=config,
        tasks={str(number): {"text": message["text"]} for number, message in enumerate(messages)},
        answers=answers,
        ordinal=(control.name,),
        notice="The messages are made up, and the annotators and their labels are simulated.",
    )
