import csv
import io

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from acal.formats.spreadsheet import write_csv

CELLS = st.text(',;|"\t\r\n aé', max_size=3) | st.text(',"\n a', max_size=3)
TABLES = st.integers(1, 3).flatmap(
    lambda width: st.lists(st.lists(CELLS, min_size=width, max_size=width), min_size=1, max_size=3)
)


@given(TABLES, st.sampled_from([("csv", ","), ("tsv", "\t")]))
def test_cells_are_quoted_as_the_csv_module_quotes_them(tmp_path_factory, rows, kind):
    path = tmp_path_factory.getbasetemp() / f"quoted.{kind[0]}"
    write_csv(pd.DataFrame(rows[1:], columns=rows[0]), path, protected=False)
    could_split = not set(";|\t\r").isdisjoint("".join(map("".join, rows)))
    quoting = csv.QUOTE_ALL if could_split else csv.QUOTE_MINIMAL
    expected = io.StringIO(newline="")
    csv.writer(expected, delimiter=kind[1], quoting=quoting, lineterminator="\n").writerows(rows)
    assert path.read_bytes().decode() == expected.getvalue()
