"""A sample of preferences between made-up answers of three made-up systems.

Nobody labelled these. Three of the simulated annotators like an answer short, and three like it
explained, so the team has two camps and the systems' win rates depend on who is asked.
"""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from acal.cli.demo.script import Script
from acal.data.label_config import LabelConfig


class _System(NamedTuple):
    wording: str
    detail: float
    manner: float
    """How much everyone likes its tone."""


_CONFIG = """<View>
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
        config=LabelConfig.parse(_CONFIG),
        tasks=tasks,
        answers=answers,
        ordinal=(),
        notice="The answers are made up, and the annotators and their labels are simulated.",
    )
