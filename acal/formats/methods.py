"""The methods paragraph of the report and the data card. It says only what the data records."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from acal.analysis.agreement import Agreement
from acal.analysis.figure import interval
from acal.analysis.prevalence.result import Prevalence
from acal.analysis.samples import headline_rows, version_rows
from acal.analysis.spans import SpanAgreement
from acal.data.annotations import PAIR, STRATIFIED, Annotations, Study
from acal.formats.redaction import without_emails
from acal.numbers import count, joined, money

_MOST_LISTED = 5
_ALPHA, _ROUTING = "Krippendorff, 2018", "van der Meer et al., 2024"
_CALIBRATION, _JUDGES = "Deville and Särndal, 1992", "Angelopoulos et al., 2023"
_REFERENCES = {
    _JUDGES: "Angelopoulos, A. N., Bates, S., Fannjiang, C., Jordan, M. I. and Zrnic, T. (2023). "
    "Prediction-powered inference. Science, 382(6671).",
    _CALIBRATION: "Deville, J.-C. and Särndal, C.-E. (1992). Calibration estimators in survey "
    "sampling. Journal of the American Statistical Association, 87(418).",
    _ALPHA: "Krippendorff, K. (2018). Content Analysis: An Introduction to Its Methodology, "
    "4th edition. Sage.",
    _ROUTING: "van der Meer, M., Falk, N., Murukannaiah, P. K. and Liscio, E. (2024). "
    "Annotator-centric active learning for subjective NLP tasks. Proceedings of EMNLP 2024.",
}
_OTHER_WAYS = {
    "by-hand": "assigned by a manager",
    "unasked": "given without being assigned",
    "prioritised/random": "on items that a manager had put first",
}


class Methods(NamedTuple):
    paragraph: str
    references: list[str]
    unrecorded: str
    """What the author has to add, as a sentence that is not for pasting. It may be empty."""


def describe_methods(
    annotations: Annotations,
    rows: pd.DataFrame,
    agreements: Sequence[Agreement | SpanAgreement],
    prevalences: Sequence[Prevalence],
) -> Methods | None:
    """`rows` are the answers that are published or counted. None if there are none."""
    answers, study = rows.drop_duplicates(PAIR), annotations.study or Study()
    if answers.empty:
        return None
    pay = money(study.hourly_pay or 0, study.currency)
    topics = {
        "recruitment": study.recruitment and f"Recruitment: {_ended(study.recruitment)}",
        "consent": _consent(study, answers["annotator_id"].nunique()),
        "pay": f"The median annotator earned {pay} an hour." * (study.hourly_pay is not None),
        "how items were assigned": _design(answers, _ended(annotations.routing)),
        "the instructions": _instructions(annotations, answers),
    }
    sentences = (
        *_people(annotations, study, answers),
        *topics.values(),
        *_suggestions(answers),
        *_agreement(agreements),
        *_estimation([one for one in prevalences if one.overall.answers]),
    )
    paragraph = " ".join(filter(None, sentences))
    unknown = ", ".join(topic for topic, said in topics.items() if not said)
    return Methods(
        paragraph,
        [reference for cited, reference in _REFERENCES.items() if cited in paragraph],
        unknown and f"Not recorded, so add what applies: {unknown}.",
    )


def _people(annotations: Annotations, study: Study, answers: pd.DataFrame) -> Iterator[str]:
    by_person, by_item = (answers[name].value_counts() for name in ("annotator_id", "item_id"))
    asked = len(annotations.questions) + len(annotations.span_questions)
    yield (
        f"We collected {count(len(answers), 'annotation')} of {count(len(by_item), 'item')} from "
        f"{count(len(by_person), 'annotator')}{f', on {asked:,} questions' * (asked > 1)}."
    )
    yield f"Each annotator labelled {_range(by_person, 'item')},"
    yield f"and each of these items has {_range(by_item, 'annotation')}."
    if left_out := len(annotations.left_out):
        yield f"We excluded the work of {count(left_out, 'further annotator')}."
    if study.withdrew:
        yield f"The work of {count(study.withdrew, 'annotator')} who withdrew is not included."


def _range(sizes: pd.Series, noun: str) -> str:
    if sizes.min() == sizes.max():
        return count(sizes.max(), noun)
    median = f"{sizes.median():,.1f}".removesuffix(".0")
    return f"{sizes.min():,} to {count(sizes.max(), noun)} (median {median})"


def _consent(study: Study, annotators: int) -> str:
    if not study.consent:
        return ""
    who = "Annotators"
    if study.consented is not None and study.consented < annotators:
        who = f"Of the {annotators:,} annotators, {study.consented:,}"
    return f"{who} agreed to a consent text before they began."


def _design(answers: pd.DataFrame, in_words: str) -> str:
    """Only a table that marks the random sample is acal's: another's `strategy` is its own."""
    if "random" not in answers or (in_words and "strategy" not in answers):
        return in_words
    ways, drawn = [], headline_rows(answers, None)
    if drawn is not None:
        items = count(answers["item_id"][drawn].nunique(), "item")
        ways.append((drawn.sum(), f"on a random sample of {items}, by annotators drawn at random"))
    rest = answers if drawn is None else answers[~drawn]
    used = rest["strategy"].value_counts() if "strategy" in rest else pd.Series()
    if "pilot" in used:
        items = count(rest["item_id"][rest["strategy"] == "pilot"].nunique(), "item")
        ways.insert(0, (used["pilot"], f"from a pilot on {items}"))
    routed, others = [], []
    for name in sorted(filter(None, map(str, used.index))):
        sample, _, annotator = name.rpartition("/")
        if annotator == "random" and (sample == "random" or sample.startswith(STRATIFIED)):
            within = f" within each value of {sample.removeprefix(STRATIFIED)}"
            ways.append((used[name], f"assigned at random{within * (sample != 'random')}"))
        elif sample and name not in _OTHER_WAYS:
            routed.append(name)
        elif name != "pilot":
            others.append((used[name], _OTHER_WAYS.get(name, f'assigned by "{name}"')))
    if routed:
        how = f"routed by annotator-centric active learning ({_ROUTING}) in acal, with the item"
        names = f"{'strategies' if routed[1:] else 'strategy'} {joined(routed)}"
        ways.append((used[routed].sum(), f"{how}/annotator {names}"))
    ways += others
    if not ways:
        return in_words
    if unknown := len(answers) - sum(size for size, _ in ways):
        ways.append((unknown, "assigned in a way that was not recorded"))
    if len(ways) == 1:
        return f"All annotations were {ways[0][1]}."
    *first, last = (f"{size:,} {_was(size)} {way}" for size, way in ways)
    return f"Of the annotations, {'; '.join(first)}; and {last}."


def _instructions(annotations: Annotations, answers: pd.DataFrame) -> str:
    versions = version_rows(answers, annotations.versions)
    if len(versions) > 1:
        under = [
            f"{count(own.sum(), 'annotation')} under "
            + (f"version {version}" if version.numbers else "an unrecorded version")
            for version, own in versions.items()
        ]
        return f"The instructions changed during the work, with {joined(under)}."
    texts = [version.text for version in versions]
    if texts and texts[0] is not None:
        return "The written instructions did not change during the work." * bool(texts[0])
    return "Annotators had written instructions." * bool(annotations.instructions)


def _suggestions(answers: pd.DataFrame) -> Iterator[str]:
    if "saw_suggestions" in answers and (seen := answers["saw_suggestions"].eq(True).sum()):
        yield f"For {count(seen, 'annotation')}, annotators could see a model's suggestion."


def _agreement(agreements: Sequence[Agreement | SpanAgreement]) -> Iterator[str]:
    values = [one.alpha.value for one in agreements if one.alpha.value is not None]
    if not values:
        yield "Agreement could not be measured." * bool(agreements)
        return
    alpha = f"Krippendorff's alpha ({_ALPHA})"
    if len(agreements) <= _MOST_LISTED:
        yield f"{alpha} was {'; '.join(_alpha(one, len(agreements) > 1) for one in agreements)}."
        return
    where = " in the random sample" * all(one.sample == "random" for one in agreements)
    where += ", under one version of the instructions," * any(one.versions for one in agreements)
    yield (
        f"{alpha}{where} ranged from {min(values):z.2f} to {max(values):z.2f} over the "
        f"{count(len(values), 'question')} for which it is defined."
    )


def _alpha(found: Agreement | SpanAgreement, is_named: bool) -> str:
    alpha, name = found.alpha, f' for "{found.question.name}"' * is_named
    if alpha.value is None:
        return f"undefined{name}"
    level = found.question.scale if isinstance(found, Agreement) else "over tokens"
    return (
        f"{alpha.value:z.2f}{name} ({level}{f', 95% CI {interval(alpha)}' * bool(alpha.ci)}) on "
        f"the {count(alpha.n, 'item')}{' of the random sample' * (found.sample == 'random')} with "
        "two or more annotations"
        + f" under version {found.instructions} of the instructions"
        * bool(found.versions)
    )


def _estimation(prevalences: Sequence[Prevalence]) -> Iterator[str]:
    if not prevalences:
        return
    told = max(prevalences, key=lambda one: bool(one.judges))
    method = without_emails(told.method)
    if any(one.method != told.method for one in prevalences):
        yield f'For "{told.question.name}", {method[0].lower()}{method[1:]}'
        yield "Each other question was estimated from its own answers."
    else:
        yield method
    judged = f", and models' labels enter as in prediction-powered inference ({_JUDGES})"
    yield f"Weighting follows survey calibration ({_CALIBRATION}){judged * bool(told.judges)}."


def _was(number: int) -> str:
    return "was" if number == 1 else "were"


def _ended(text: str) -> str:
    text = " ".join(text.split())
    return text + "." * (text[-1:] not in ".!?")
