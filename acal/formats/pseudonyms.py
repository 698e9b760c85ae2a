"""Annotators as they may be published: under stable pseudonyms, and with no rare attributes.

A pseudonym is a keyed hash of the id alone, so it does not change as the team grows. The key is
secret: with a plain hash, anyone could test a list of likely emails against a published file.
"""

import hmac
import os
import re
import secrets
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from acal.analysis.groups import attribute_groups
from acal.data.annotations import Annotations
from acal.data.privacy import SMALLEST_GROUP
from acal.data.tabulation import DATA_PREFIX
from acal.errors import AcalError, Note
from acal.files import replacing
from acal.formats.cells import as_text, convert, listing
from acal.formats.columns import key as column_key
from acal.formats.redaction import Masker, emails_in, has_contacts, without_contacts, without_emails

_KEY_VARIABLE = "ACAL_PSEUDONYM_KEY"

_PSEUDONYM = re.compile(r"annotator-[0-9a-f]{10}")
_IDENTIFYING = re.compile(
    r"(annotator|rater|worker|coder|user|participant|prolific|mturk|first|last|full|display)?"
    r"(p?id|name|surname|e?mail(address)?|(tele)?phone(number)?|address|ip(address)?|login|iban)"
)
_ABOUT_AN_ANNOTATOR = re.compile(
    r"(annotator|rater|worker|coder|labell?er|participant|prolific|mturk|assignee)(?!s).*"
    r"|(annotated|labell?ed|completed|updated|reviewed)by|assignedto"
)
"""Where each item has one annotator, a file's columns about them pass for the item's own."""


def pseudonyms(people: Iterable[str], key: str) -> dict[str, str]:
    """Each person's pseudonym. One from an earlier export stays as it is."""
    names = {}
    for person in people:
        digest = hmac.new(os.fsencode(key), person.encode(), "sha256").hexdigest()
        names[person] = person if is_pseudonym(person) else f"annotator-{digest[:10]}"
    if len(set(names.values())) < len(names):
        raise AcalError(
            "Two annotators would get the same pseudonym. If one file is a pseudonymised copy of "
            f"another, leave it out; otherwise set {_KEY_VARIABLE} to a new secret."
        )
    return names


def is_pseudonym(name: str) -> bool:
    return bool(_PSEUDONYM.fullmatch(name))


def default_key() -> str:
    """The key in the environment, or else one kept in the user's settings folder."""
    if key := os.environ.get(_KEY_VARIABLE):
        return key
    try:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        path = folder / "acal" / "pseudonym-key"
        if not path.exists():
            _create_key(path)
        key = path.read_text(encoding="utf-8").strip()
    except (OSError, RuntimeError, ValueError, AcalError) as error:
        raise AcalError(
            f"Cannot keep the secret key for pseudonyms ({error.__cause__ or error}). "
            f"Set {_KEY_VARIABLE} to a long random string, and keep it for later exports."
        ) from error
    if not key:
        raise AcalError(f"{path} is empty. Restore the key, or delete the file to get a new one.")
    return key


def _create_key(path: Path) -> None:
    draft = path.with_name(f".key-{secrets.token_hex(4)}")
    with replacing(draft) as scratch:
        scratch.touch(0o600)
        scratch.write_text(secrets.token_urlsafe(32) + "\n", encoding="utf-8")
    # A link never overwrites, so two first exports at once agree on one key.
    with suppress(FileExistsError):
        path.hardlink_to(draft)
    draft.unlink()


def pseudonymise(annotations: Annotations, key: str) -> Annotations:
    """The annotations under pseudonyms, less whatever else would name someone.

    Items' texts and links to media stay as they are.
    """
    people = annotations.annotators
    names = pseudonyms([*people.index, *annotations.left_out], key)
    naming = [name for name in people.columns if _identifies(people[name])]
    aliases = [as_text(value) for name in naming for value in people[name].tolist()]
    mask, study = Masker([*names, *aliases]), annotations.study

    def renamed(table: pd.DataFrame) -> pd.DataFrame:
        table = table.assign(annotator_id=_masked(table["annotator_id"], names.__getitem__))
        if "created_at" in table:
            # Those who know when somebody works could tell them by the hour.
            table["created_at"] = table["created_at"].dt.floor("D")
        masks = {"rationale": mask.typed, "other": mask.result}
        masks |= {"strategy": without_emails, "source_id": without_emails}
        return table.assign(**{n: _masked(table[n], how) for n, how in masks.items() if n in table})

    def noted(note: Note) -> Note:
        """Those who were left out have no rows, so their pseudonyms tell nothing."""
        cause = note.cause
        for person in sorted(annotations.left_out, key=len, reverse=True):
            cause = cause.replace(person, names[person])
        return type(note)(without_emails(cause), *note.fixes)

    index = pd.Index([names[person] for person in people.index], dtype=str, name=people.index.name)
    return replace(
        annotations,
        table=renamed(annotations.table),
        unlabelled=None if annotations.unlabelled is None else renamed(annotations.unlabelled),
        spans=None if annotations.spans is None else renamed(annotations.spans),
        items=_masked_items(annotations, mask),
        annotators=people.drop(columns=naming).set_axis(index),
        left_out=tuple(names[person] for person in annotations.left_out),
        title=without_contacts(annotations.title),
        instructions=without_contacts(annotations.instructions),
        versions={number: without_contacts(text) for number, text in annotations.versions.items()},
        routing=without_contacts(annotations.routing),
        notes=tuple(map(noted, annotations.notes)),
        # A file, or a column of a wide table, is often named after an annotator.
        read_as="" if mask.mentions(annotations.read_as) else without_emails(annotations.read_as),
        study=study
        and replace(
            study,
            recruitment=without_contacts(study.recruitment),
            consent=without_contacts(study.consent),
        ),
    )


def privacy_notes(named: Annotations, hidden: Annotations, attributes: bool) -> list[Note]:
    """What pseudonymising `named` into `hidden` changed, and what it left."""
    notes: list[Note] = []
    lost = [name for name in named.items if name not in hidden.items]
    lost += [n for n in named.annotators if attributes and n not in hidden.annotators]
    if lost:
        notes.append(
            Note(f"These columns could name an annotator, and are left out: {listing(lost)}.")
        )
    if masked := [n for n in hidden.items if not hidden.items[n].equals(named.items[n])]:
        notes.append(
            Note(f"Emails and annotators' ids are masked in the tasks' {listing(masked)}.")
        )
    team = {person.lower() for person in named.annotators.index}
    texts = zip(named.items.index, named.texts(), strict=True)
    if items := [item for item, text in texts if team & emails_in(" ".join(text))]:
        notes.append(
            Note(f"Texts are never changed, and these hold an annotator's email: {listing(items)}.")
        )
    return notes


def _masked(column: pd.Series, how: Callable[[str], str]) -> pd.Series:
    codes, cells = pd.factorize(column.astype(str))
    given = cells.tolist()
    if (masked := list(map(how, given))) == given:
        return column.astype(str)
    return pd.Series(pd.array(masked, dtype="str").take(codes, allow_fill=True), column.index)


def _masked_items(annotations: Annotations, mask: Masker) -> pd.DataFrame:
    shown = {*annotations.text_columns, *annotations.media_columns}
    columns: dict[Hashable, pd.Series] = {}
    for name, column in annotations.items.items():
        if name in shown:
            columns[name] = column
        elif not _ABOUT_AN_ANNOTATOR.fullmatch(column_key(str(name).removeprefix(DATA_PREFIX))):
            if not pd.api.types.is_string_dtype(column.dtype):
                columns[name] = column
            elif not _holds_names(column, mask):
                columns[name] = convert(column, mask.cell).astype(column.dtype)
    return pd.DataFrame(columns, index=annotations.items.index)


def _holds_names(column: pd.Series, mask: Masker) -> bool:
    filled = column[convert(column, as_text) != ""]
    return 2 * int(convert(filled, mask.is_name).sum()) > len(filled)


def _identifies(column: pd.Series) -> bool:
    values = [as_text(value) for value in column.tolist()]
    repeats_ids = any(
        len(v) > 3 and v == person for person, v in zip(column.index, values, strict=True)
    )
    is_named_so = bool(_IDENTIFYING.fullmatch(column_key(str(column.name))))
    return repeats_ids or is_named_so or any(map(has_contacts, values))


def common_attributes(people: pd.DataFrame, order: Sequence[str]) -> pd.DataFrame:
    """Blanks included, each row is that of at least `SMALLEST_GROUP` people (k-anonymity).

    Numbers are put into bands. Whoever is still rare loses one attribute after another, the most
    varied first. If that leaves one or two with none, the blank itself would point at them, so
    others join them, in an `order` that readers must be unable to work out. Where no group can
    spare them, the smallest joins whole.
    """
    if not (_sizes(people) < SMALLEST_GROUP).any():
        return people
    shown = pd.DataFrame({name: attribute_groups(people[name]) for name in people}, people.index)
    shown = shown.astype(object)
    for name in shown.nunique().sort_values(ascending=False, kind="stable").index:
        shown.loc[_sizes(shown) < SMALLEST_GROUP, name] = None
    blank = shown.isna().all(axis="columns")
    if 0 < (lacking := SMALLEST_GROUP - int(blank.sum())) < SMALLEST_GROUP:
        others = shown.loc[[person for person in order if not blank[person]]]
        mixes, sizes = _mixes(others), _sizes(others)
        spare = mixes.groupby(mixes).cumcount() < sizes - SMALLEST_GROUP
        if spare.sum() >= lacking:
            shown.loc[others.index[spare][:lacking]] = None
        else:
            shown.loc[others.index[mixes.isin(mixes[sizes == sizes.min()][:1])]] = None
    return shown.astype("string")


def _sizes(people: pd.DataFrame) -> pd.Series:
    """By person: how many have their mix."""
    mixes = _mixes(people)
    return mixes.map(mixes.value_counts())


def _mixes(people: pd.DataFrame) -> pd.Series:
    rows = [repr(list(map(as_text, row))) for row in people.to_numpy(object).tolist()]
    return pd.Series(rows, people.index, dtype=object)
