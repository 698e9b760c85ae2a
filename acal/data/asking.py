"""What each annotator was asked, which can differ by task and by the config's version."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from acal.data.controls import CONTROL_TYPES
from acal.data.controls.base import Control, Value
from acal.data.controls.choices import Choices
from acal.data.label_config import LabelConfig
from acal.data.questions import Question
from acal.data.results import Chosen, Parts, about_the_task
from acal.data.variables import Data

if TYPE_CHECKING:
    from acal.data.tabulating import Submission

_MOST_OPTIONS = 100
"""More options than this over all tasks are taken to belong each to its own task."""


class Asked:
    def __init__(
        self,
        config: LabelConfig,
        submissions: Sequence[Submission],
        chosen: Sequence[Chosen],
        data: Mapping[str, Data],
        ordinal: Collection[str],
    ) -> None:
        self._config, self._ordinal = config, ordinal
        self.notes: list[str] = []
        versions = [submission.config or config for submission in submissions]
        keys = [
            (version.xml, submission.item_id if version.varies_by_task else "")
            for version, submission in zip(versions, submissions, strict=True)
        ]
        forms = {
            key: version.controls_for(data.get(key[1], {}))
            for key, version in dict(zip(keys, versions, strict=True)).items()
        }
        self._forms = self._numbered(forms) if config.varies_by_task else forms
        self._inferred = _inferred(config, submissions, chosen, [forms[key] for key in keys])
        whole = {
            key: (*form, *(c for c in self._inferred if c.name not in _names(form)))
            for key, form in self._forms.items()
        }
        self.controls: list[tuple[Control, ...]] = [
            whole[key] if key[0] == config.xml else _with_added(whole[key], config, given)
            for key, given in zip(keys, chosen, strict=True)
        ]
        """By submission."""
        settled = _names(config.controls if config.varies_by_task else self._every_control())
        self.untouched: list[Parts] = [
            _other_parts(submission.result, settled, given)
            for submission, given in zip(submissions, chosen, strict=True)
        ]
        """By submission: the parts of its result that labels do not fully stand for."""

    def questions(self, retired: bool) -> list[Question]:
        """The config's questions and then the rest, each with all the labels that it ever had."""
        found = {question.name: question for question in self._config.questions(self._ordinal)}
        fixed = set(found)
        for control in self._every_control(retired):
            for question in control.questions(control.name in self._ordinal):
                if question.name not in fixed:
                    known = found.get(question.name, question)
                    found[question.name] = known.including(question.labels)
        return list(found.values())

    def _every_control(self, retired: bool = True) -> list[Control]:
        forms = (
            form
            for (xml, item), form in self._forms.items()
            if retired or item or xml == self._config.xml
        )
        return [*(control for form in forms for control in form), *self._inferred]

    def _numbered(
        self, forms: dict[tuple[str, str], tuple[Control, ...]]
    ) -> dict[tuple[str, str], tuple[Control, ...]]:
        offered: dict[str, set[str]] = defaultdict(set)
        for form in forms.values():
            for control in form:
                offered[control.name].update(control.labels)
        for control in self._config.controls:
            offered.pop(control.name, None)
        many = [name for name, options in offered.items() if len(options) > _MOST_OPTIONS]
        self.notes += [
            f"The options of {name!r} differ from task to task, so each is labelled by its place "
            "in the list. The column 'other' of an export has what was chosen."
            for name in many
        ]
        return {
            key: tuple(c.numbered() if isinstance(c, Choices) and c.name in many else c for c in f)
            for key, f in forms.items()
        }


def _inferred(
    config: LabelConfig,
    submissions: Sequence[Submission],
    chosen: Sequence[Chosen],
    forms: Sequence[Sequence[Control]],
) -> list[Control]:
    """The controls that were answered, and whose questions no config spells out."""
    declared = {tag.name for tag in config.root.walk() if not tag.get("apiurl")}
    types: dict[str, type[Control]] = {}
    given: dict[str, list[Sequence[Value]]] = defaultdict(list)
    for submission, values, form in zip(submissions, chosen, forms, strict=True):
        for name in values:
            if name in declared or name in _names(form):
                continue
            value = dict(about_the_task(submission.result))[name]
            kind = next((kind for kind in CONTROL_TYPES if kind.value_key in value), None)
            if kind and types.setdefault(name, kind) is kind:
                given[name].append(values[name])
    # Nothing says that everyone was shown a control which the config lacks.
    conditional = bool(config.root.children)
    return [replace(types[n].infer(n, given[n]), conditional=conditional) for n in types]


def _with_added(
    form: tuple[Control, ...], config: LabelConfig, given: Chosen
) -> tuple[Control, ...]:
    """An answer to a control that was added later, as a correction can give, was surely asked."""
    return (*form, *(c for c in config.controls if c.name in given.keys() - _names(form)))


def _other_parts(result: Parts, settled: Collection[str], given: Chosen) -> Parts:
    if len(result) == len(given) and all(name in settled for name in given):
        return ()
    return [
        part for part in result if not any(name in settled for name, _ in about_the_task([part]))
    ]


def _names(controls: Sequence[Control]) -> set[str]:
    return {control.name for control in controls}
