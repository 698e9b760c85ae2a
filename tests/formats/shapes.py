"""One made-up set of answers, written in every shape that teams save, with decoy columns."""

import json
import random
from collections import Counter
from dataclasses import dataclass
from statistics import mean

import openpyxl

from tests.formats.samples import lines, sheet

TEAMS = (
    ("ana", "ben", "cal", "dee"),
    ("Priya", "Mateo", "Yuki", "Omar"),
    ("rater1", "rater2", "rater3", "rater4"),
    ("annotator_1", "annotator_2", "annotator_3", "annotator_4"),
    ("A", "B", "C", "D"),
)
SCALES = (("0", "1"), ("1", "2", "3", "4", "5"), ("rude", "fine"), ("low", "mid", "high"))
QUESTIONS = (("tone", "clarity"), ("urgent", "polite"), ("spots", "torn"))
DECOYS = {
    "row number": ("row", "n0", "line"),
    "timing": ("seconds", "lead_time", "took"),
    "batch": ("batch_id", "batch", "wave"),
    "majority": ("majority", "gold_label", "outcome"),
    "mean": ("mean", "avg_rating", "overall"),
    "second question": ("difficulty", "confidence", "urgent2"),
}
"""The first two names of each say what it is, and the last does not."""


@dataclass
class Study:
    """`given` has the label for each question, item and person."""

    seed: int
    decoys: dict

    def __post_init__(self):
        self.rng = rng = random.Random(self.seed)
        self.people = rng.choice(TEAMS)[: rng.randint(3, 4)]
        self.scale, self.questions = rng.choice(SCALES), rng.choice(QUESTIONS)
        self.items = range(rng.randint(12, 30))
        agreement = rng.choice((0.0, 0.6, 0.9, 0.98))
        self.given = {}
        for question in self.questions:
            for item in self.items:
                usual = rng.choice(self.scale)
                for person in self.people:
                    label = usual if rng.random() < agreement else rng.choice(self.scale)
                    self.given[question, item, person] = label

    def label(self, item, person, question=0):
        return self.given[self.questions[question], item, person]

    def votes(self, question=0):
        """Each item's labels, which any right reading gives whatever it calls items and people."""
        return sorted(
            sorted(self.label(item, person, question) for person in self.people)
            for item in self.items
        )

    def text(self, item):
        return f"The bus numbered {item + 100} was late again"

    def beside(self, row, item, person=None):
        labels = [self.label(item, one) for one in self.people]
        values = {
            "row number": row,
            "timing": self.rng.randint(3, 90),
            "batch": 1 + 3 * item // len(self.items),
            "majority": Counter(labels).most_common(1)[0][0],
            "mean": round(mean(map(int, labels)), 2) if labels[0].isdigit() else "",
            "second question": self.label(item, person or self.people[0], 1),
        }
        return {name: values[kind] for kind, name in self.decoys.items()}

    def pairs(self):
        return [(item, person) for item in self.items for person in self.people]


def table(records):
    return sheet(list(records[0]), *(record.values() for record in records))


def long(study, names=("item_id", "annotator", "label")):
    return [
        dict(zip(names, (f"s{item}", person, study.label(item, person)), strict=True))
        | study.beside(row, item, person)
        for row, (item, person) in enumerate(study.pairs())
    ]


def no_annotator(study):
    return [{k: v for k, v in row.items() if k != "annotator"} for row in long(study)]


def wide(study, heading=None):
    columns = [(person, 0, person) for person in study.people]
    if heading:
        columns = [
            (person, n, heading.format(person=person, question=question))
            for person in study.people
            for n, question in enumerate(study.questions)
        ]
    return [
        {"id": item + 1, "text": study.text(item)}
        | {name: study.label(item, person, n) for person, n, name in columns}
        | study.beside(item, item)
        for item in study.items
    ]


def by_rater(study, corner="rater"):
    about = study.beside(0, 0).keys() - {study.decoys.get(k) for k in ("majority", "mean")}
    return [
        {corner: person}
        | {f"V{item + 1}": study.label(item, person) for item in study.items}
        | {k: v for k, v in study.beside(row, row, person).items() if k in about}
        for row, person in enumerate(study.people)
    ]


def copy(study, person):
    return [
        {"id": item + 1, "text": study.text(item)}
        | {question: study.label(item, person, n) for n, question in enumerate(study.questions)}
        | study.beside(item, item, person)
        for item in study.items
    ]


def answers(study, item):
    return [
        {"worker_id": person, "label": study.label(item, person)} | study.beside(item, item, person)
        for person in study.people
    ]


def nested(study, inner):
    return [{"id": item, "text": study.text(item)} | inner(item) for item in study.items]


def documents(study):
    return [
        {"id": first, "claims": nested(study, lambda i: {"votes": answers(study, i)})[first::3]}
        for first in range(3)
    ]


def lists(study, item):
    labels = [study.label(item, person) for person in study.people]
    return {"labels": labels, "annotators": study.people} | study.beside(item, item)


def workbook(path, sheets):
    book = openpyxl.Workbook()
    book.active.append(["Please label every row on your own sheet."])
    for title, records in sheets.items():
        tab = book.create_sheet(title)
        for row in (list(records[0]), *(list(record.values()) for record in records)):
            tab.append(row)
    book.save(path)
    return path


def write(study, shape, folder):
    """The paths of the files."""
    if shape == "a sheet for each person":
        return [workbook(folder / "book.xlsx", {p: copy(study, p) for p in study.people})]
    if shape == "a copy for each person":
        files = {f"{person}.csv": table(copy(study, person)) for person in study.people}
    else:
        files = {"data": ONE_FILE[shape](study)}
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")
    return [folder / name for name in files]


ONE_FILE = {
    "a row per answer": lambda s: table(long(s)),
    "no annotator column": lambda s: table(no_annotator(s)),
    "a column per person": lambda s: table(wide(s)),
    "person, then question": lambda s: table(wide(s, "{person}_{question}")),
    "question, then person": lambda s: table(wide(s, "{question} ({person})")),
    "a row per rater": lambda s: table(by_rater(s)),
    "a bare matrix": lambda s: sheet(*([s.label(i, p) for p in s.people] for i in s.items)),
    "nested": lambda s: lines(nested(s, lambda item: {"annotations": answers(s, item)})),
    "two lists deep": lambda s: json.dumps(documents(s)),
    "parallel lists": lambda s: lines(nested(s, lambda item: lists(s, item))),
    "R's matrix": lambda s: table(by_rater(s, corner="")),
    "unusual names": lambda s: table(long(s, ("thing", "who", "what"))),
    "no header": lambda s: sheet(*(row.values() for row in long(s))),
}
UNUSUAL = ("R's matrix", "unusual names", "no header")
SHAPES = [*ONE_FILE, "a copy for each person", "a sheet for each person"]
TWO_QUESTIONS = [shape for shape in SHAPES if ", then " in shape or "for each person" in shape]
