"""Write annotations in any of the export formats."""

import os
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from acal.data.annotations import Annotations, Judges
from acal.errors import AcalError, Action, Do, Note, Use
from acal.files import replacing
from acal.formats import exporters
from acal.formats.dataset import Dataset, Format
from acal.formats.pseudonyms import default_key, privacy_notes, pseudonymise
from acal.formats.redaction import free_text_note, has_free_text, without_free_text

if TYPE_CHECKING:
    from acal.analysis.estimates import Estimator

FORMATS: dict[str, Format] = {
    name: import_module(f"{exporters.__name__}.{name.replace('-', '_')}").FORMAT
    for name in exporters.NAMES
}

_OTHER_KINDS = (".xlsx", ".xls", ".gz", ".zip")


def export(
    annotations: Annotations,
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    identify: bool = False,
    attributes: bool = False,
    final_labels: bool = False,
    pseudonym_key: str | None = None,
    estimators: Mapping[str, "Estimator"] | None = None,
    free_text: bool | None = None,
    by: str | None = None,
    judges: Mapping[str, Judges] | None = None,
    language: str = "",
) -> list[Note]:
    """Write non-aggregated annotations, whole or not at all. Returns notes for the user.

    Args:
        annotations: What `read` returned.
        path: The file or folder to write. A file is replaced; a folder with content never is.
        format: A key of `FORMATS`. By default the path's suffix decides, or else it is "csv".
        identify: Write annotators' own ids, which may be emails, instead of pseudonyms.
        attributes: Add annotators' attributes.
        final_labels: Add the labels that a manager settled on.
        pseudonym_key: The secret that pseudonyms derive from. By default, this user's own.
        estimators: For soft labels, a project's model by question. Otherwise the votes give one.
        free_text: Keep what annotators typed. By default only with `identify`, or with no labels.
        by: For soft labels, "camp" or an attribute: a row for each item and group.
        judges: Outside models' labels by question. They inform estimates, and are never votes.
        language: For LeWiDi, the language of the items that have no `lang` of their own.
    """
    path = Path(path).expanduser()
    name = choose_format(path, format)
    if attributes and not FORMATS[name].holds_attributes:
        raise AcalError(
            f"The {name} format has no place for annotators' attributes.",
            Use("Export the answers alone", attributes=None),
            Use("Or choose csv", format="csv"),
        )
    if by and not FORMATS[name].aggregates:
        raise AcalError(
            "Only soft labels can be split by group.",
            Use("Choose soft-labels", format="soft-labels"),
            Use("Or export the whole team's answers", by=None),
        )
    judges, estimators, notes = judges or {}, estimators or {}, list[Note]()
    used = (*annotations.judges, *(judge for found in judges.values() for judge in found.names))
    annotations = replace(annotations, judges=tuple(dict.fromkeys(used)))
    if annotations.handover and not FORMATS[name].aggregates:
        notes.append(
            Note(
                f"Tasks that are left to {annotations.handover.judge} have rows only where a "
                "person answered them.",
                Do("Export an estimate for every task", Action.EXPORT_ESTIMATES),
            )
        )
    if not final_labels:
        annotations = replace(annotations, final_labels=None)
    has_typed = has_free_text(annotations)
    # Where nothing else is asked, the typed text is the annotation.
    is_needed = not (
        annotations.questions or annotations.span_questions or annotations.region_controls
    )
    is_kept = identify or is_needed if free_text is None else free_text
    if has_typed and not identify and not FORMATS[name].aggregates and free_text is not False:
        notes.append(free_text_note(is_kept))
    if has_typed and not is_kept:
        annotations = without_free_text(annotations)
    key = None if identify else pseudonym_key or default_key()
    if key:
        named, annotations = annotations, pseudonymise(annotations, key)
        notes += privacy_notes(named, annotations, attributes)
        names = dict(zip(named.annotators.index, annotations.annotators.index, strict=True))
        estimators = {asked: own.renamed(names) for asked, own in estimators.items()}
    known = annotations.annotators
    annotations = annotations if attributes else replace(annotations, annotators=known[[]])
    dataset = Dataset(annotations, key, estimators, known, by, judges, language, notes)
    with replacing(path if path.name else path.absolute()) as scratch:
        _check_target(path, FORMATS[name])
        FORMATS[name].write(dataset, scratch)
    return notes


def choose_format(path: Path, name: str | None) -> str:
    """The named format, or the one that the path's suffix suggests."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_KINDS:
        raise AcalError(f"acal does not write {suffix} files. Use .csv, .jsonl or .parquet.")
    if name is None:
        alike = [n for n, format in FORMATS.items() if suffix and format.suffix == suffix]
        return alike[0] if len(alike) == 1 else suffix[1:] if suffix[1:] in alike else "csv"
    if (spelt := name.lower().replace("_", "-")) not in FORMATS:
        raise AcalError(f"There is no format {name!r}. Choose one of: {', '.join(FORMATS)}.")
    return spelt


def _check_target(path: Path, format: Format) -> None:
    if not path.exists():
        return
    if format.suffix and not path.is_file():
        raise AcalError(f"{path} is a folder or a device. Name a file, such as out{format.suffix}.")
    if not format.suffix and (not path.is_dir() or any(path.iterdir())):
        raise AcalError(f"{path} already exists. Name a new folder, or remove that one first.")
