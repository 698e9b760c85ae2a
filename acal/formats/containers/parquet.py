"""Parquet files."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

from acal.errors import AcalError
from acal.formats.containers.encoding import File
from acal.formats.containers.table import Table, from_frame
from acal.formats.limits import check_shape, check_size

METADATA_KEY = b"acal"


def read_parquet(file: File) -> Table:
    try:
        with file.binary() as stream:
            opened = pq.ParquetFile(stream)
            about = opened.metadata
            check_shape(file.name, about.num_rows, about.num_columns)
            groups = (about.row_group(n) for n in range(about.num_row_groups))
            check_size(file.name, sum(group.total_byte_size for group in groups))
            content = opened.read(use_threads=False)
        content.validate(full=True)
        metadata = json.loads((content.schema.metadata or {}).get(METADATA_KEY, b"{}"))
        frame = content.to_pandas(integer_object_nulls=True, use_threads=False)
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        raise AcalError(
            f"{file.name} is not a readable Parquet file ({error}). Download or write it again."
        ) from error
    table = from_frame(file.name, frame)
    table.metadata = metadata if isinstance(metadata, dict) else {}
    return table
