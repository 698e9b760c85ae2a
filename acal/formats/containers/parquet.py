"""Parquet files."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from acal.errors import AcalError
from acal.formats.cells import as_text, convert
from acal.formats.containers.file import File
from acal.formats.containers.table import Table, from_frame
from acal.formats.limits import check_cell, check_shape, check_size, most_unpacked

_METADATA_KEY = b"acal"
_TEXTS = (pa.string(), pa.large_string())


def read_parquet(file: File) -> Table:
    try:
        with file.binary() as stream:
            about = pq.read_metadata(stream)
            check_shape(file.name, about.num_rows, about.num_columns)
            groups = (about.row_group(n) for n in range(about.num_row_groups))
            size = sum(group.total_byte_size for group in groups)
            check_size(file.name, size, most_unpacked(file.size()))
            # As dictionaries, a text that a million rows repeat is held once.
            texts = [f.name for f in about.schema.to_arrow_schema() if f.type in _TEXTS]
            content = pq.ParquetFile(stream, read_dictionary=texts).read(use_threads=False)
        content.validate(full=True)
        for part in (chunk for name in texts for chunk in content[name].chunks):
            check_cell(file.name, max(map(len, part.dictionary.to_pylist()), default=0))
        metadata = json.loads((content.schema.metadata or {}).get(_METADATA_KEY, b"{}"))
        frame = content.to_pandas(integer_object_nulls=True, use_threads=False)
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise AcalError(
            f"{file.name} is not a readable Parquet file ({error}). Download or write it again."
        ) from error
    table = from_frame(file.name, frame)
    table.metadata = metadata if isinstance(metadata, dict) else {}
    return table


def arrow_table(frame: pd.DataFrame, metadata: dict[str, Any]) -> pa.Table:
    # Attributes from different sources may mix numbers and words in one column.
    mixed = {
        str(name): convert(column, lambda value: as_text(value) or None).astype("string")
        for name, column in frame.items()
        if column.dtype == object
    }
    table = pa.Table.from_pandas(frame.assign(**mixed), preserve_index=False)
    return table.replace_schema_metadata({_METADATA_KEY: json.dumps(metadata)})


def write_parquet(table: pa.Table, path: Path) -> None:
    with path.open("wb") as file:
        pq.write_table(table, file)
