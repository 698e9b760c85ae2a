"""What an annotator sees of Label Studio's records: the fields listed here, and no others."""

import time
from collections.abc import Iterable

from acal.web.gateway import files
from acal.web.gateway.call import Call
from acal.web.gateway.ownership import is_own_answer
from acal.web.gateway.upstream import Json

_PROJECT = (
    *("id", "title", "label_config", "expert_instruction", "show_instruction"),
    *("show_skip_button", "enable_empty_annotation", "config_has_control_tags"),
)
_WORK = ("id", "result", "lead_time", "task", "created_at", "updated_at", "created_ago")
_COLUMN = ("id", "title", "type", "target", "parent", "children", "visibility_defaults")


def user(call: Call) -> Json:
    name = call.inbox.name
    names = {"email": name, "username": name, "first_name": "", "last_name": ""}
    return {"id": call.inbox.owner, **names, "initials": name[:2], "avatar": None}


def project(call: Call, record: Json) -> Json:
    shown: Json = files.admit(call, _only(record, _PROJECT))
    return shown


def columns(record: Json) -> Json:
    """The others list the project's annotators and models."""
    kept = (c for c in record["columns"] if c["id"] in ("id", "data") or c.get("parent") == "data")
    return {"columns": [_only(column, _COLUMN) for column in kept]}


def task(call: Call, record: Json) -> Json:
    """Its `meta` would tell the random sample and the attention checks from other tasks."""
    return {
        **_only(record, ("id", "project", "allow_postpone")),
        "data": files.admit(call, record["data"]),
        "annotations": [answer(call, a) for a in record["annotations"] if is_own_answer(call, a)],
        "drafts": [draft(call, d) for d in record["drafts"] if _is_own_draft(call, d)],
        "predictions": [],
    }


def answer(call: Call, record: Json) -> Json:
    call.seen.last_answer = None if record["was_cancelled"] else (time.monotonic(), record)
    author = {"completed_by": user(call), "created_username": call.inbox.name}
    return _only(record, (*_WORK, "was_cancelled")) | author


def draft(call: Call, record: Json) -> Json:
    call.seen.drafts.add(record["id"])
    author = dict.fromkeys(("user", "created_username"), call.inbox.name)
    return _only(record, (*_WORK, "annotation", "was_postponed")) | author


def _is_own_draft(call: Call, record: Json) -> bool:
    return bool(record["user"] == call.studio.account.email)


def _only(record: Json, fields: Iterable[str]) -> Json:
    return {name: record[name] for name in fields if name in record}
