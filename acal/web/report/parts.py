"""What a section of the report is, and how the sections are found and put in order."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import Any, Generic, TypeVar

from markupsafe import Markup

from acal.analysis.agreement import Agreement
from acal.analysis.estimates import Estimator
from acal.analysis.evaluation import Evaluation
from acal.analysis.precision import TeamPrecision
from acal.analysis.project_agreement import ProjectAgreement
from acal.data.annotations import Annotations
from acal.web.report import sections
from acal.web.report.environment import environment

MODELLED_QUESTIONS, MODELLED_ANSWERS = 3, 200_000


@dataclass(frozen=True, eq=False)
class Report:
    """Unless it is to identify people, everything in it is under pseudonyms already."""

    annotations: Annotations
    findings: ProjectAgreement
    evaluations: Mapping[str, Evaluation]
    smallest_group: int
    """No figure of a smaller group of annotators may be shown."""
    precision: TeamPrecision | None
    """Of the first question, from a project, which knows more than its annotations tell."""
    estimators: Mapping[str, Estimator]
    """By question, from a project too."""


@dataclass(frozen=True, eq=False)
class Chapter:
    """One question's part of the report."""

    report: Report
    agreement: Agreement
    """Of the random sample, where there is one."""

    @property
    def annotations(self) -> Annotations:
        return self.report.annotations

    @property
    def question(self) -> str:
        return self.agreement.question.name

    @property
    def is_modelled(self) -> bool:
        """Fitting a model takes far longer than the rest, so only the first questions get one."""
        questions = self.report.findings.questions
        so_far = questions[: questions.index(self.agreement) + 1]
        answers = sum((agreement.all or agreement).annotations for agreement in so_far)
        return len(so_far) <= MODELLED_QUESTIONS and answers <= MODELLED_ANSWERS

    @cached_property
    def estimator(self) -> Estimator:
        given = self.report.estimators.get(self.question)
        return given or Estimator.fit(self.annotations.votes(self.question))

    @property
    def everything(self) -> Agreement:
        return self.agreement.all or self.agreement


Subject = TypeVar("Subject", Report, Chapter)


@dataclass(frozen=True)
class Section(Generic[Subject]):
    about: type[Subject]
    """`Report` for a section that comes once, or `Chapter` for one under every question."""
    place: int
    """Lower comes first."""
    values: Callable[[Subject], Mapping[str, Any] | None]
    """What its template shows; None leaves the section out."""


def render_sections(subject: Report | Chapter) -> Markup:
    rendered = []
    for name, section in _sections():
        if isinstance(subject, section.about) and (values := section.values(subject)) is not None:
            rendered.append(environment().get_template(f"sections/{name}.html").render(values))
    return Markup("\n".join(rendered))


@cache
def _sections() -> list[tuple[str, Section[Any]]]:
    names = (module.name for module in pkgutil.iter_modules(sections.__path__))
    found = [(name, import_module(f"{sections.__name__}.{name}").SECTION) for name in names]
    return sorted(found, key=lambda named: named[1].place)
