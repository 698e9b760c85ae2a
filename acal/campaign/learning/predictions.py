"""Distributions in the form of a Label Studio prediction."""

from collections.abc import Mapping, Sequence
from typing import Any

from acal.data.annotations import Floats
from acal.data.distributions import entropy
from acal.data.label_config import LabelConfig
from acal.data.questions import YES, Question
from acal.data.results import Result
from acal.routing.strategies.uncertainty import least_confident, margin


def as_prediction(
    config: LabelConfig,
    questions: Sequence[Question],
    distributions: Mapping[str, Floats],
    version: str,
) -> dict[str, Any]:
    """`score` is the confidence in the first question, which also leads the result.

    Label Studio drops a prediction's own `meta`, so the figures go into each part of the result.
    """
    labels = {question.name: question.labels for question in questions}
    answers = {name: labels[name][int(distributions[name].argmax())] for name in labels}
    leading = questions[0].name
    controls = {control.name: control for control in config.controls}
    parts: Result = []
    for part in config.result(answers):
        control = controls[part["from_name"]]
        names = [question.name for question in control.questions()]
        known = [name for name in names if name in labels]
        if control.kind == "multiple":
            options = zip(control.labels, names, strict=True)
            shares = {o: distributions[n][labels[n].index(YES)] for o, n in options if n in labels}
        else:
            # Of a taxonomy, the deepest level.
            shares = dict(zip(labels[known[-1]], distributions[known[-1]], strict=True))
        least_sure = min(known, key=lambda name: distributions[name].max())
        scored = distributions[leading if leading in names else least_sure]
        part["meta"] = {
            "distribution": {label: float(share) for label, share in shares.items()},
            "entropy": float(entropy(scored)),
            "margin": float(margin(scored)),
            "least_confident": float(least_confident(scored)),
            "model_version": version,
        }
        parts.insert(0 if leading in names else len(parts), part)
    return {"result": parts, "score": float(distributions[leading].max()), "model_version": version}
