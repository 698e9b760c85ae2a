"""Which version of the config an annotator had on screen when they answered.

An open stream keeps its form until it is reloaded, and Label Studio does not record which it was.
That matters because an option that was not ticked counts as "no" only if it was shown.
"""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import lru_cache

from acal.campaign.config import parse_config
from acal.data.results import Result, chosen_values
from acal.store.answers import Answer
from acal.store.projects import ConfigVersion
from acal.store.recovery import Repair
from acal.store.store import Store

_NEXT_TASK = timedelta(seconds=10)
"""A stream opens its next task at once. A longer gap means that the page was loaded anew."""


class Forms:
    def __init__(self, versions: Sequence[ConfigVersion]) -> None:
        self._versions = versions
        self._xml = {version.number: version.label_config for version in versions}
        self.differ = len(set(self._xml.values())) > 1

    def at(self, time: datetime) -> int:
        """The version that a page loaded at this time got."""
        loaded = [version.number for version in self._versions if version.since <= time]
        return max(loaded, default=self._versions[0].number)

    def submitted_on(self, answer: Answer, result: Result, previous: Answer | None) -> int:
        """`previous` is the answer that its author gave before it."""
        spent = min(max(answer.lead_time or 0, 0), timedelta(days=365).total_seconds())
        opened = answer.created_at - timedelta(seconds=spent)
        presumed, latest = self.at(opened), self.at(answer.created_at)
        if previous and opened - previous.created_at < _NEXT_TASK:
            presumed = min(previous.config_version, latest)
        if self._xml[presumed] == self._xml[latest]:
            presumed = latest
        return self.showing(result, presumed, answer.created_at)

    def showing(self, result: Result, presumed: int, saved_at: datetime) -> int:
        """The presumed version, unless the result uses what only a later one offers."""
        later = [number for number in (self.at(saved_at), *self._xml) if number > presumed]
        return min((presumed, *later), key=lambda number: _unknown(result, self._xml[number]))


def canonical_choices(result: Result) -> str:
    return json.dumps(chosen_values(result), sort_keys=True)


def mend_misread(store: Store) -> None:
    """Read again what an earlier release stored, and have the rest read from Label Studio."""
    forms = Forms(store.configs.all())
    answers = sorted(store.answers.all(), key=lambda answer: answer.created_at)
    released = [answer.config_version for answer in answers]
    previous: dict[tuple[int, bool], Answer] = {}
    with store.transaction():
        for answer in answers if forms.differ else ():
            place = answer.annotator_id, answer.direct
            first = answer.history[0]["result"] if answer.history else answer.result
            answer.config_version = forms.submitted_on(answer, first, previous.get(place))
            previous[place] = answer
        for answer, before in zip(answers, released, strict=True):
            answer.choices = canonical_choices(answer.result)
            if answer.history:
                submitted = answer.config_version
                answer.config_version = forms.showing(answer.result, submitted, answer.updated_at)
            answer.mirror_pending |= answer.config_version != before and not answer.direct
        store.project.cursor = None
        for inbox in store.inboxes.all():
            inbox.cursor = None
        store.recovery.complete(Repair.MISREAD)


def _unknown(result: Result, xml: str) -> int:
    """How much of a result the config has no tag or option for."""
    config = parse_config(xml)
    scales = {question.name: question for question in config.questions()}
    labels = config.answers(chosen_values(result)).items()
    off_scale = sum(name in scales and scales[name].position(label) < 0 for name, label in labels)
    return off_scale + len(set(_words(result)) - _vocabulary(xml))


def _words(result: Result) -> Iterator[str]:
    for values in chosen_values(result).values():
        for value in values:
            yield from [value] if isinstance(value, str) else value
    yield from (str(part["from_name"]) for part in result if "from_name" in part)


@lru_cache(maxsize=64)
def _vocabulary(xml: str) -> frozenset[str]:
    tags = parse_config(xml).root.walk()
    return frozenset(tag.get(name) for tag in tags for name in ("name", "value", "alias"))
