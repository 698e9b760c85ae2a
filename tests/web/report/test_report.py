import shutil
from dataclasses import replace

import pandas as pd
import pytest

from acal.api import evaluate
from acal.data.questions import Question
from acal.web.report.document import render_report
from tests.analysis.examples import even_predictions, from_raters, simulated_raters, write_table

MARKUP = '<img src=x onerror="document.title=1">'


def renamed(annotations, pattern):
    names = {name: pattern.format(name) for name in annotations.annotators.index}
    table = annotations.table.assign(annotator_id=annotations.table["annotator_id"].map(names))
    return replace(annotations, table=table, annotators=annotations.annotators.rename(names))


def test_the_command_hides_who_answered_unless_asked(acal, tmp_path):
    annotations = renamed(from_raters(simulated_raters(0, 6)), "{}@example.com")
    table, page = write_table(annotations, tmp_path / "table.csv"), tmp_path / "report.html"
    even_predictions(annotations).to_csv(tmp_path / "predictions.csv", index=False)
    sites = annotations.annotators.assign(site=["north"] * 5 + ["lighthouse"])
    sites.to_csv(tmp_path / "people.csv", index_label="annotator_id")
    command = ("report", table, "-o", page, "--predictions", tmp_path / "predictions.csv")
    command += ("--annotator-info", tmp_path / "people.csv")

    assert acal(*command).status == 0
    html = page.read_text()
    assert "worst off" in html
    assert "example.com" not in html
    assert "lighthouse" not in html
    assert acal(*command, "--identify").status == 0
    assert "annotator-6@example.com" in page.read_text()
    assert "lighthouse" in page.read_text()


def test_the_command_never_writes_over_its_input(acal, tmp_path):
    table = write_table(from_raters(["12", "13"]), tmp_path / "table.csv")
    before = table.read_text()
    outcome = acal("report", table, "-o", table)
    assert (outcome.status, "is one of the inputs" in outcome.err, table.read_text()) == (
        2,
        True,
        before,
    )


def test_users_text_stays_text():
    plain = from_raters(simulated_raters(0, 6), attributes={MARKUP: [MARKUP, "b"] * 3})
    plain = renamed(plain, MARKUP + "{}")
    table = plain.table.assign(question=MARKUP, label=plain.table["label"].replace("1", MARKUP))
    annotations = replace(
        plain,
        table=table,
        questions=(Question(MARKUP, (MARKUP, "2", "3")),),
        items=plain.items.assign(text=MARKUP),
        title=MARKUP,
        routing=MARKUP,
    )
    html = render_report(
        annotations, [evaluate(annotations, even_predictions(annotations))], pseudonym_key=None
    )
    assert "&lt;img" in html
    assert "<img" not in html
    assert 'onerror="' not in html


@pytest.mark.parametrize(
    ("raters", "words"),
    [
        (["..", ".."], "No item has two or more answers."),
        (["123"], "No item has two or more answers."),
        (["111", "111"], "The same label was given throughout"),
        (["123", "122"], "Too early to judge"),
    ],
)
def test_thin_data_is_explained(raters, words):
    assert words in render_report(from_raters(raters, scale="ordinal"), pseudonym_key="key")


def test_every_question_is_covered_and_the_random_sample_leads():
    first = from_raters(simulated_raters(0, 3, 60))
    table = pd.concat([first.table, first.table.assign(question="tone")])
    table["random"] = table["item_id"] < "item-4"
    both = replace(first, table=table, questions=(*first.questions, Question("tone", tuple("123"))))
    html = render_report(both, pseudonym_key="key")
    assert "Question: tone" in html
    assert html.count("These figures count the random sample of 102 answers") == 2


def test_on_a_scale_the_most_contested_text_is_the_most_polarised():
    html = render_report(
        from_raters(["111", "211", "351", "251"], "12345", "ordinal"), pseudonym_key="key"
    )
    assert html.index("The text of item-1") < html.index("The text of item-0")
    assert "The text of item-2" not in html


@pytest.mark.slow
def test_the_page_fits_a_phone_and_a_laptop_and_asks_for_nothing(tmp_path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        for people, missing in ((3, 0), (8, 0.5), (872, 0.95)):
            raters = simulated_raters(0, people, 100, "123456", missing=missing)
            annotations = renamed(from_raters(raters, "123456", "ordinal"), "{}@example.com")
            path = tmp_path / f"{people}.html"
            scores = evaluate(annotations, even_predictions(annotations))
            path.write_text(render_report(annotations, [scores], pseudonym_key="key"))
            page.goto(path.as_uri())
            for width in (360, 1280):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate("document.documentElement.scrollWidth") == width
            assert page.evaluate("document.documentElement.scrollHeight") < 8000
        assert requests == [(tmp_path / f"{people}.html").as_uri() for people in (3, 8, 872)]
