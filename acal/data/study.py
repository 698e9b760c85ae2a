"""How the annotators came to the work and what they got for it, for the data card."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Study:
    """Whatever is not known stays empty, and the card says that it was not recorded."""

    recruitment: str = ""
    """Where people came from, in words."""
    consent: str = ""
    """The text that they agreed to."""
    consented: int | None = None
    """How many of the annotators agreed to it."""
    withdrew: int = 0
    """How many took their consent back. Their answers are not in the data."""
    hourly_pay: float | None = None
    """The median over annotators."""
    currency: str = ""
    survey: tuple[str, ...] = ()
    """The attributes that annotators gave themselves, for the make-up of the team."""
