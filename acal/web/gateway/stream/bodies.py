"""What an annotator may send. Label Studio accepts many more fields, and none of them goes on."""

import json
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json
from starlette.exceptions import HTTPException

_YEAR_SECONDS = 365 * 86_400


class _Strict(BaseModel):
    model_config = ConfigDict(strict=True, extra="allow")


class _Value(_Strict):
    """The fields that acal reads later. A wrong type there would stop the loop for everyone."""

    choices: list[str] | list[list[str]] = []
    taxonomy: list[list[str]] = []
    text: list[str] | str = ""
    rating: Annotated[int, Field(ge=0, le=1000)] | None = None
    number: Annotated[float, Field(gt=-1e15, lt=1e15)] | None = None


class _Part(_Strict):
    type: str
    from_name: str = ""
    to_name: str = ""
    value: _Value = _Value()
    meta: dict[str, Any] | None = None


class SentAnswer(BaseModel, strict=True):
    """An answer, a skip or a draft."""

    result: list[dict[str, Any]]
    lead_time: Annotated[float, Field(ge=-_YEAR_SECONDS, le=_YEAR_SECONDS)] | None = None
    was_cancelled: bool = False
    was_postponed: bool = False

    @property
    def seconds(self) -> float:
        return max(self.lead_time or 0, 0)


def read_json(content: bytes) -> dict[str, Any]:
    try:
        body = from_json(content or b"{}", allow_inf_nan=False)
        # PostgreSQL stores no NUL, and an exponent can still overflow.
        storable = "\\u0000" not in json.dumps(body, allow_nan=False).replace("\\\\", "")
    except ValueError:
        storable = False
    if not storable or not isinstance(body, dict):
        raise HTTPException(400, "The body is not a JSON object that can be stored.")
    return body


def submission(body: dict[str, Any]) -> SentAnswer:
    try:
        sent = SentAnswer.model_validate(body)
        for part in sent.result:
            # acal's own marks stand there, such as that of a final label.
            if _Part.model_validate(part).meta:
                part["meta"].pop("acal", None)
    except ValidationError:
        raise HTTPException(400, "That is not an answer as Label Studio's form makes it.") from None
    return sent
