from acal.campaign.plan import campaign_precision
from tests.campaign.stored import run, underway

__all__ = ["run", "underway"]


def test_a_projects_report_gives_the_precision_of_its_overview(underway, run, tmp_path):
    run("report", "-o", str(page := tmp_path / "report.html"))
    html = page.read_text()
    assert campaign_precision(underway.campaign(), underway.models).picture in html.replace(
        "&#39;", "'"
    )
    assert "example.com" not in html
