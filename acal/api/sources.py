"""What the functions of the API read from."""

from collections.abc import Sequence

from acal.data.annotations import Annotations
from acal.errors import AcalError
from acal.formats.containers.opening import Input
from acal.formats.reader import ReadOptions, read, refine

Source = Annotations | Input | Sequence[Input]


def annotations_of(source: Source, options: ReadOptions) -> Annotations:
    if not isinstance(source, Annotations):
        return read(source, **options)
    if late := sorted(set(options) - {"question", "labels", "scale", "annotator_info"}):
        raise AcalError(f"These annotations are already read. Give {late[0]} to acal.read instead.")
    return refine(
        source,
        question=options.get("question"),
        labels=options.get("labels"),
        scale=options.get("scale"),
        annotator_info=options.get("annotator_info"),
    )
