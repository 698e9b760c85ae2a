"""Which model is asked, where, and at what price. The key is no part of it, so it can be stored."""

from collections.abc import Mapping
from typing import Annotated, Self

import httpx
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from acal.errors import AcalError, Use
from acal.routing.policy import unset

_Amount = Annotated[Annotated[float, Field(ge=0)] | None, BeforeValidator(unset)]
_RULES = {
    "endpoint": "The endpoint should be an address like http://localhost:11434/v1, with no login "
    "and no query. A key belongs in ACAL_LLM_API_KEY.",
    "llm": "The model needs its name, as the endpoint knows it.",
    "input_price": "The input price should be a number, for a million tokens, such as 0.15.",
    "output_price": "The output price should be a number, for a million tokens, such as 0.6.",
    "cap": "The cap should be an amount of money, such as 20.",
    "concurrency": "From 1 to 256 requests can run side by side.",
    "trial": "A trial takes from 1 to 100 tasks.",
}


class SetupError(AcalError):
    """No request can succeed until someone mends the key, the address or the account."""


def _base_url(text: str) -> str:
    try:
        url = httpx.URL(text := text.strip())
    except httpx.InvalidURL:
        raise ValueError from None
    is_web = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 2**16
    if not (is_web and set(text).isdisjoint("@?# ")):
        raise ValueError
    return text.rstrip("/").removesuffix("/chat/completions")


class Setup(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, str_strip_whitespace=True)

    endpoint: Annotated[str, BeforeValidator(_base_url)]
    llm: str = Field(pattern=r"^[^\x00-\x1f]{1,200}$")
    input_price: _Amount = None
    output_price: _Amount = None
    """These two are for a million tokens."""
    cap: _Amount = None
    concurrency: int = Field(8, ge=1, le=256)
    trial: int = Field(5, ge=1, le=100)

    @classmethod
    def read(cls, typed: Mapping[str, object]) -> Self:
        """What is None is left at its default. No error repeats a value, which may hold a key."""
        try:
            setup = cls.model_validate({k: v for k, v in typed.items() if v is not None})
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            raise AcalError(_RULES[name], Use("Give it", **{name: ...})) from None
        unknown = [setup.input_price, setup.output_price].count(None)
        if unknown == 1 or (unknown and setup.cap is not None):
            raise AcalError(
                "A cost or a cap takes the prices of both input and output.",
                Use("Give them for a million tokens", input_price=..., output_price=...),
            )
        return setup

    @property
    def is_priced(self) -> bool:
        return self.input_price is not None

    def cost(self, tokens_in: float, tokens_out: float) -> float:
        return (tokens_in * (self.input_price or 0) + tokens_out * (self.output_price or 0)) / 1e6


def price(amount: float) -> str:
    """In whatever currency the prices are. A trial often costs less than a cent."""
    return f"{amount:.4f}".removesuffix("00") if 0 < amount < 0.1 else f"{amount:z,.2f}"
