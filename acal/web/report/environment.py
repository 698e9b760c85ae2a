"""The Jinja environment of every page: the report, the simulator's and the dashboard.

Templates extend `page.html` and import the macros of `figures.html` and of the `*_figures.html`
files. Everything is escaped, and an unknown name is an error.
"""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from acal import numbers
from acal.analysis.coefficients import COEFFICIENTS, verdict
from acal.analysis.evaluation import (
    ENOUGH_ANSWERS,
    METRICS,
    PRIOR_SOURCES,
    model_verdict,
    withheld_metrics,
)
from acal.analysis.figure import as_text, interval
from acal.analysis.groups import group_grids
from acal.analysis.overlay import overlay
from acal.analysis.pairs import pair_table
from acal.analysis.samples import ENOUGH_SHARED
from acal.analysis.spans import SPAN_FIGURES
from acal.analysis.tables import heat_rows, records, shortened
from acal.errors import Note
from acal.web.report import charts, ranges


@cache
def environment(*packages: str) -> Environment:
    """An environment that finds the `templates` folders of `packages`, and then the shared one."""
    loaders = [PackageLoader(package) for package in (*packages, "acal.web.report")]
    jinja = Environment(
        loader=ChoiceLoader(loaders),
        autoescape=True,
        undefined=StrictUndefined,
        # No trim_blocks: it would join a line that ends in a tag to the next, with no space.
        lstrip_blocks=True,
    )
    jinja.filters.update(
        cause=lambda note: Note(note).cause,
        decimal=numbers.decimal,
        percent=numbers.percent,
        counted=numbers.count,
        figure=as_text,
        interval=interval,
        records=records,
        shortened=shortened,
        shade=charts.shade,
    )
    jinja.globals.update(
        COEFFICIENTS=COEFFICIENTS,
        TERMS=COEFFICIENTS | SPAN_FIGURES | METRICS,
        PRIOR_SOURCES=PRIOR_SOURCES,
        ENOUGH_ANSWERS=ENOUGH_ANSWERS,
        ENOUGH_SHARED=ENOUGH_SHARED,
        verdict=verdict,
        model_verdict=model_verdict,
        withheld_metrics=withheld_metrics,
        pair_table=pair_table,
        heat_rows=heat_rows,
        group_grids=group_grids,
        overlay=overlay,
        hue=charts.hue,
        label_colours=charts.label_colours,
        Series=charts.Series,
        plot=charts.plot,
        bins=charts.bins,
        map_dots=charts.dots,
        overall_ranges=ranges.overall_ranges,
        part_ranges=ranges.part_ranges,
        majority_sentence=ranges.majority_sentence,
    )
    return jinja
