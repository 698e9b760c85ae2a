"""Simulated projects of the kinds that ask for more than a choice."""

import re

import numpy as np

from tests.data.results import Submission, config, options, part, span, tabulated

PEOPLE = [f"annotator-{number}@example.com" for number in range(8)]


def preferences(items=90):
    """Five people prefer the first of three systems, and the other three the last."""
    rng, systems = np.random.default_rng(0), ["terse", "middling", "chatty"]
    data, submissions = {}, []
    for item in map(str, range(items)):
        left, right = rng.permutation(3)[:2]
        data[item] = {"a": "Yes.", "b": "No.", "model_a": systems[left], "model_b": systems[right]}
        for number, person in enumerate(PEOPLE):
            is_left = ((left < right) == (number < 5)) != (rng.random() < 0.1)
            side = "left" if is_left else "right"
            submissions.append(Submission(item, person, [part("better", selected=side)]))
    shown = '<Text name="a" value="$a"/><Text name="b" value="$b"/>'
    return tabulated(config('<Pairwise name="better" toName="a,b"/>', shown), submissions, data)


def entities(items=30, text="The mayor Ada Quill left New Harbour for Port Vale with Bo Reed."):
    rng, submissions = np.random.default_rng(0), []
    names = [found.span() for found in re.finditer(r"[A-Z]\w+ [A-Z]\w+", text)]
    for item in map(str, range(items)):
        for person in PEOPLE[:3]:
            result = [
                span(
                    start - 6 * (rng.random() < 0.2),
                    end,
                    "Person" if (n in (0, 3)) != (rng.random() < 0.1) else "Place",
                )
                for n, (start, end) in enumerate(names)
                if rng.random() < 0.9
            ]
            submissions.append(Submission(item, person, result))
    labels = '<Labels name="ner" toName="t"><Label value="Person"/><Label value="Place"/></Labels>'
    return tabulated(config(labels), submissions, {str(n): {"text": text} for n in range(items)})


def pictures(items=40):
    """A taxonomy on whose top level everyone agrees, and a slider."""
    rng, tree = np.random.default_rng(0), {"Animal": ("Cat", "Dog"), "Plant": ("Oak", "Fern")}
    submissions = []
    for item in range(items):
        top = list(tree)[item % 2]
        for person in PEOPLE[:3]:
            path = [top, tree[top][int(rng.random() < 0.3)]]
            number = int(np.clip(item * 100 / items + rng.normal(0, 8), 0, 100))
            result = [part("kind", taxonomy=[path]), part("size", number=number)]
            submissions.append(Submission(str(item), person, result))
    choices = options(**{top: options(*leaves) for top, leaves in tree.items()})
    controls = f'<Taxonomy name="kind">{choices}</Taxonomy><Number name="size" slider="true"/>'
    data = {str(n): {"image": f"/data/{n}.png?token=secret"} for n in range(items)}
    return tabulated(config(controls, '<Image name="t" value="$image"/>'), submissions, data)


def boxes():
    box = [part("box", x=1, y=2, rectanglelabels=["Cat"])]
    parsed = config('<RectangleLabels name="box" toName="t"/>', '<Image name="t" value="$image"/>')
    return tabulated(parsed, [Submission("1", PEOPLE[0], box)], {"1": {"image": "1.png"}})
