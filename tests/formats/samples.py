"""Small made-up files, and ways to compare what is read from them."""

import csv
import io
import json

LONG = (
    "item_id,annotator_id,label,text\n"
    '007,a1,No,"Café, at last"\n'
    '007,a2,None,"Café, at last"\n'
    "7,a1,NA,Far too slow\n"
    "7,a2,No,Far too slow\n"
    "8,a2,No,Fine by me\n"
)
LONG_VOTES = [
    ("007", "a1", "No"),
    ("007", "a2", "None"),
    ("7", "a1", "NA"),
    ("7", "a2", "No"),
    ("8", "a2", "No"),
]


def votes(annotations, question=None):
    rows = annotations.rows(question)[["item_id", "annotator_id", "label"]]
    return sorted(map(tuple, rows.to_numpy().tolist()))


def answers(annotations):
    rows = annotations.table[["item_id", "annotator_id", "question", "label"]]
    return sorted(map(tuple, rows.to_numpy().tolist()))


def noted(annotations, words):
    return any(words in note for note in annotations.notes)


def labels_table(*labels):
    rows = (f"{n},a1,{label}\n" for n, label in enumerate(labels))
    return "item_id,annotator_id,label\n" + "".join(rows)


def choice(*values, name="tone", **mark):
    part = {"from_name": name, "to_name": "text", "type": "choices"}
    return part | {"value": {"choices": list(values)}} | ({"meta": {"acal": mark}} if mark else {})


def stars(value):
    return {"from_name": "stars", "to_name": "text", "type": "rating", "value": {"rating": value}}


def annotation(number, author, *result, day=1, **more):
    time = f"2025-03-{day:02}T10:00:00.000000Z"
    made = {"id": number, "completed_by": author, "result": list(result), "lead_time": 2.5}
    return made | {"created_at": time, "updated_at": time, "was_cancelled": False} | more


def task(number, text, *annotations, **more):
    return {"id": number, "data": {"text": text}, "annotations": list(annotations)} | more


STUDIO_JSON = [
    task(
        11,
        "The bus was late again",
        annotation(1, 3, choice("rude"), stars(2), choice("time", "cost", name="topics")),
        annotation(2, 4, choice("polite"), stars(4), choice("time", name="topics")),
    ),
    task(12, "A pleasant ride home", annotation(3, 3, choice("polite"), stars(5))),
    task(13, "Nobody saw this one"),
]
STUDIO_CSV = (
    "annotation_id,annotator,created_at,id,lead_time,stars,text,tone,topics,updated_at\n"
    '1,3,{t},11,2.5,"[{{""rating"":2}}]",The bus was late again,rude,'
    '"{{""choices"":[""time"",""cost""]}}",{t}\n'
    '2,4,{t},11,2.5,"[{{""rating"":4}}]",The bus was late again,polite,time,{t}\n'
    '3,3,{t},12,2.5,"[{{""rating"":5}}]",A pleasant ride home,polite,,{t}\n'
    ",,,13,,,Nobody saw this one,,,\n"
).format(t="2025-03-01T10:00:00.000000Z")
STUDIO_MIN = [
    {"text": "The bus was late again", "id": 11, "tone": "rude", "stars": [{"rating": 2}]}
    | {"topics": {"choices": ["time", "cost"]}, "annotator": 3, "annotation_id": 1},
    {"text": "The bus was late again", "id": 11, "tone": "polite", "stars": [{"rating": 4}]}
    | {"topics": "time", "annotator": 4, "annotation_id": 2},
    {"text": "A pleasant ride home", "id": 12, "tone": "polite", "stars": [{"rating": 5}]}
    | {"annotator": 3, "annotation_id": 3},
    {"text": "Nobody saw this one", "id": 13, "annotator": None, "annotation_id": None},
]
LEWIDI_2023 = {
    "1": {
        "text": '{"agent": "Hello there", "user": "Go away"}',
        "annotators": "Ann1,Ann2,Ann3",
        "annotations": "-1,1,0",
        "soft_label": {"0": 0.67, "1": 0.33},
        "split": "dev",
        "other_info": {"other_annotations": {"explicit": "1,0,0"}},
    }
}
LEWIDI_2025 = {
    "40": {
        "text": {"context": "It rains", "response": "Lovely weather"},
        "annotations": {"Ann1": "2", " Ann2": "3"},
        "soft_label": {"1": 0, "2": 0.5, "3": 0.5, "4": 0},
        "split": "train",
    }
}
MFTC = [
    {
        "Corpus": "Sample",
        "Tweets": [
            {
                "tweet_id": "0123",
                "tweet_text": "Look after each other",
                "annotations": [
                    {"annotator": "annotator00", "annotation": "care,harm"},
                    {"annotator": "annotator01", "annotation": "non-moral"},
                ],
            }
        ],
    }
]

TEXTS = (
    "The bus was late again",
    "A pleasant ride home",
    "Nobody checked my ticket",
    "Far too warm",
)
TEAM = {
    "ana": ("rude", "polite", "rude", "rude"),
    "ben": ("rude", "polite", "polite", "rude"),
    "cal": ("polite", "polite", "polite", "rude"),
}
"""Each annotator's label for each of `TEXTS`."""
TEAM_ROWS = [(n, text, who, TEAM[who][n]) for n, text in enumerate(TEXTS) for who in TEAM]


def by_text(annotations, question=None):
    """Each annotator's labels in the order of `TEXTS`, whatever ids the items have."""
    texts = dict(zip(annotations.items.index, annotations.texts(), strict=True))
    given = {(who, texts[item][0]): label for item, who, label in votes(annotations, question)}
    people = sorted({who for who, _ in given})
    return {who: tuple(given.get((who, text)) for text in TEXTS) for who in people}


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def sheet(*rows):
    csv.writer(written := io.StringIO()).writerows(rows)
    return written.getvalue()
