import re
from dataclasses import replace

import pytest

from acal.web.report.document import render_report
from tests.analysis.examples import from_raters, simulated_raters, write_table
from tests.campaign.stored import run, underway
from tests.web.dashboard.client import words
from tests.web.dashboard.projects import reconfigure

__all__ = ["run", "underway"]


def two_systems():
    """Everyone calls a fifth of the old system's items 2, and three fifths of the new one's."""
    sites = {"site": ["north"] * 3 + ["south"] * 3 + ["lighthouse"]}
    given = from_raters(["21111" * 12 + "22211" * 12 + "21211"] * 7, "12", attributes=sites)
    systems = ["old"] * 60 + ["<i>new</i>"] * 60 + ["rare"] * 5
    return replace(given, items=given.items.assign(system=systems))


def test_it_opens_with_a_sentence_a_chart_and_the_majority():
    html = render_report(two_systems(), pseudonym_key="key")
    assert re.match(
        r"Prevalence Over the pool of 125 items, 60.0% \([45]\d.\d% to [67]\d.\d%\) .* 1 60.0% .* "
        r'2 40.0% .* More than half of the team would choose "1" on 60.0% .* Agreement ',
        words(html),
    )
    # The axis ends at 80%, the first round number past the intervals.
    assert re.findall(r'</i><b style="left:([\d.]+)%', html)[:2] == ["75.0", "50.0"]
    assert "agreement" not in re.search("<h1>(.*)</h1>", html)[1].lower()


def test_parts_come_with_their_differences_and_small_groups_only_by_name(acal, tmp_path):
    given, page = two_systems(), tmp_path / "report.html"
    given.annotators.to_csv(tmp_path / "people.csv", index_label="annotator_id")
    command = (
        "report",
        write_table(given, tmp_path / "table.csv"),
        "-o",
        page,
        "--scale",
        "nominal",
    )
    command += ("--annotator-info", tmp_path / "people.csv", "--by", "system", "--by", "site")
    assert acal(*command).status == 0
    seen = words(page.read_text())
    for part in (
        "old 20.0%",
        "<i>new</i> 60.0%",
        "rare thin 40.0%",
        "new</i> less old clear +40.0",
    ):
        assert part in seen
    assert ("2 groups are withheld" in seen, "lighthouse" in seen) == (True, False)
    assert "<i>new" not in page.read_text()
    assert acal(*command, "--identify").status == 0
    assert "north less lighthouse" in words(page.read_text())
    assert "nothing called 'moon'" in acal(*command, "--by", "moon").err


def test_a_scale_has_its_mean():
    given = from_raters(["aabc" * 10] * 2, "abc", "ordinal")
    seen = words(render_report(given, pseudonym_key="key"))
    assert re.search(r'mean answer, from 1 for "a" Mean 1.75 \(1.\d\d to 2.\d\d\)', seen)


@pytest.mark.parametrize(("column", "is_shown"), [("system", True), ("absent", False)])
def test_a_margin_for_each_part_shows_the_parts_unasked(underway, run, tmp_path, column, is_shown):
    config = underway.campaign().config.xml
    reconfigure(underway, config, lambda n: {"text": f"Text {n}", "system": "ab"[n % 2]})
    underway.workspace.settings_file.change(1, {"goal": "pool", "margin_by": column})
    run("report", "-o", tmp_path / "report.html")
    seen = words((tmp_path / "report.html").read_text())
    assert ("By system" in seen, "equal overlap" in seen) == (is_shown, False)


def test_pairs_who_share_few_items_are_folded_away():
    html = render_report(from_raters(simulated_raters(0, 4, 10)), pseudonym_key="key")
    card = html.partition("Pair by pair")[2]
    shown, _, folded = card.partition("<details>")
    assert ("annotator-" in shown, "6 pairs with fewer than 20" in folded) == (False, True)
