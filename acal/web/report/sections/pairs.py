"""Agreement pair by pair, with the answers of those who agree least and most."""

from typing import Any

from acal.analysis.pairs import pair_heat_map
from acal.analysis.tables import records
from acal.web.report.parts import Chapter, Section
from acal.web.report.selections import solid_pairs


def values(chapter: Chapter) -> dict[str, Any] | None:
    if not chapter.everything.pair_count:
        return None
    solid = solid_pairs(chapter.everything)
    if len(solid) < 2:
        titled = [("One pair's answers", row) for row in records(solid)]
    else:
        least, most = records(solid.iloc[[0, -1]])
        titled = [("The pair who agree least", least), ("The pair who agree most", most)]
    votes = chapter.everything.votes
    maps = [
        (title, row, pair_heat_map(votes, row["first"], row["second"])) for title, row in titled
    ]
    return {
        "agreement": chapter.everything,
        "sampled": bool(chapter.agreement.all),
        "pair_maps": maps,
    }


SECTION = Section(Chapter, 50, values)
