"""The methods paragraph, as the data card and the report carry it."""

import re
from dataclasses import replace
from html import unescape

import pandas as pd
import pytest

from acal import api
from acal.data.annotations import Study
from acal.data.questions import Question
from acal.formats.export import export
from acal.formats.predictions import judges_for
from acal.web.report.document import render_report
from tests.analysis.examples import from_raters, simulated_raters
from tests.campaign.stored import run, underway

__all__ = ["run", "underway"]


@pytest.fixture
def card(tmp_path):
    def section(annotations, **options):
        export(annotations, tmp_path / "set", "huggingface", pseudonym_key="key", **options)
        return methods_of_card(tmp_path / "set")

    return section


def methods_of_card(folder):
    return (folder / "README.md").read_text().partition("## Methods\n\n")[2].partition("\n## ")[0]


def methods_of_report(html):
    return unescape(re.search(r'id="methods">\s*<p>(.*?)</p>', html, re.DOTALL)[1])


def test_of_a_plain_file_it_claims_only_the_counts_and_the_figures(card):
    plain = from_raters(simulated_raters(0, 3, 40))
    plain = replace(plain, table=plain.table[:-1].assign(strategy="ours/theirs"))
    paragraph, references, unrecorded = card(plain).strip().split("\n\n")
    alpha = api.agreement(plain).alpha
    assert paragraph.startswith(
        "We collected 119 annotations of 40 items from 3 annotators. Each annotator labelled 39 "
        "to 40 items (median 40), and each of these items has 2 to 3 annotations (median 3). "
        f"Krippendorff's alpha (Krippendorff, 2018) was {alpha.value:.2f} (nominal, 95% CI "
        f"{alpha.ci[0]:.2f} to {alpha.ci[1]:.2f}) on the 40 items with two or more annotations. "
        "Prevalence was estimated from 119 answers"
    )
    assert re.findall(r"^- (\w+)", references, re.MULTILINE) == ["Deville", "Krippendorff"]
    assert "recruitment, consent, pay, how items were assigned, the instructions." in unrecorded
    assert methods_of_report(render_report(plain, pseudonym_key="key")) == paragraph


def test_it_counts_what_a_campaign_records_and_names_nobody(card):
    given = from_raters(simulated_raters(0, 4, 50))
    item = given.table["item_id"].str[5:].astype(int)
    ways = {0: "pilot", 5: "random-sample", 30: "random/random", 35: "entropy/panel"}
    ways |= {47: "by-hand", 48: "unasked", 49: None}
    strategy = item.map(lambda at: ways[max(start for start in ways if start <= at)])
    table = given.table.assign(
        strategy=strategy,
        random=strategy.eq("random-sample"),
        instructions_version=1 + (item >= 5),
        saw_suggestions=item == 40,
    )
    told = card(
        replace(
            given,
            table=table,
            versions={"1": "Guess.", "2": "Think.", "3": "Unused."},
            left_out=("eve@example.com",),
            study=Study("A *mailing* list", "I agree.", 3, 2, 14.5, "EUR"),
        ),
        identify=True,
    )
    for sentence in (
        "We excluded the work of 1 further annotator.",
        "The work of 2 annotators who withdrew is not included.",
        r"Recruitment: A \*mailing\* list. Of the 4 annotators, 3 agreed to a consent text",
        "The median annotator earned 14.50 EUR an hour.",
        "20 were from a pilot on 5 items; 100 were on a random sample of 25 items, by annotators "
        "drawn at random; 20 were assigned at random; 48 were routed by annotator-centric",
        "strategy entropy/panel; 4 were assigned by a manager; 4 were given without being "
        "assigned; and 4 were assigned in a way that was not recorded.",
        "20 annotations under version 1 and 180 annotations under version 2.",
        "For 4 annotations, annotators could see a model's suggestion.",
        "on the 25 items of the random sample with two or more annotations under version 2",
        "- van der Meer, M.",
    ):
        assert sentence in told
    assert not re.search(r"eve@|annotator-\d|Not recorded|Angelopoulos", told)


def test_random_assignment_is_not_called_active_learning(card):
    given = from_raters(simulated_raters(0, 2, 10))
    table = given.table.assign(strategy="random by system/random", random=False)
    told = card(replace(given, table=table))
    assert "All annotations were assigned at random within each value of system." in told
    assert "Meer" not in told


@pytest.mark.parametrize(("answered", "is_cited"), [(40, True), (80, False)])
def test_judges_are_cited_only_where_they_narrow_the_intervals(card, answered, is_cited):
    raters = [row[:answered].ljust(80, ".") for row in simulated_raters(0, 2, 80)]
    given = from_raters(raters)
    labels = pd.DataFrame({"item_id": given.items.index, "label": list("1231" * 20)})
    told = card(given, judges={"label": judges_for(given, labels)})
    assert ("labels from model" in told, "- Angelopoulos" in told) == (is_cited, is_cited)


@pytest.mark.parametrize(
    ("questions", "words"),
    [(2, 'annotations; undefined for "q1".'), (7, "over the 1 question for which it is defined.")],
)
def test_several_questions_count_an_annotation_once(card, questions, words):
    first = from_raters(simulated_raters(0, 3, 20))
    others = [Question(f"q{number}", tuple("123")) for number in range(1, questions)]
    table = pd.concat([first.table, *(first.table[:5].assign(question=q.name) for q in others)])
    told = card(replace(first, table=table, questions=(*first.questions, *others)))
    assert f"60 annotations of 20 items from 3 annotators, on {questions} questions." in told
    assert words in told
    assert 'For "label", prevalence was estimated from 60 answers' in told


def test_a_projects_report_and_card_say_the_same_with_its_pay(underway, run, tmp_path):
    run("set", "pay_per_hour=12", "currency=EUR")
    run("report", "-o", tmp_path / "report.html")
    run("export", "-o", tmp_path / "set", "--format", "huggingface")
    paragraph = methods_of_report((tmp_path / "report.html").read_text())
    assert paragraph.startswith("We collected 300 annotations of 100 items from 4 annotators.")
    assert "earned 12.00 EUR an hour" in paragraph
    assert methods_of_card(tmp_path / "set").startswith(paragraph)
