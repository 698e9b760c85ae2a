"""Why a typed value is refused, in our words. Pydantic's own are for programmers."""

from pydantic import ValidationError

from acal.errors import AcalError

_WHOLE = "it should be a whole number, such as 30"
_NUMBER = "it should be a number, such as 2.5"
_YES_OR_NO = "it should be true or false"
_LIST = "it should be a list, in square brackets"
_TABLE = "it should be a table of names and values"
_CAUSES = {
    "missing": "it is missing",
    "extra_forbidden": "there is no such key",
    "int_parsing": _WHOLE,
    "int_from_float": _WHOLE,
    "int_type": _WHOLE,
    "int_parsing_size": "it is too large",
    "float_parsing": _NUMBER,
    "float_type": _NUMBER,
    "finite_number": _NUMBER,
    "bool_parsing": _YES_OR_NO,
    "bool_type": _YES_OR_NO,
    "greater_than": "it should be above {gt}",
    "greater_than_equal": "it should be {ge} or more",
    "less_than": "it should be below {lt}",
    "less_than_equal": "it should be at most {le}",
    "string_type": "it should be text, in quotes",
    "string_too_short": "it is empty",
    "string_too_long": "it should have at most {max_length} characters",
    "string_pattern_mismatch": "it should be a web address that starts with https://",
    "too_short": "it needs {min_length} or more",
    "too_long": "it should have at most {max_length} entries",
    "list_type": _LIST,
    "tuple_type": _LIST,
    "dict_type": _TABLE,
    "mapping_type": _TABLE,
    "model_type": _TABLE,
    "literal_error": "it should be {expected}",
    "enum": "it should be {expected}",
    "value_error": "{error}",
}
"""By pydantic's type of error. A pattern is used for web addresses alone."""


class SettingName(str):
    """A part of a sentence that names a setting."""


class SettingError(AcalError):
    """Its cause comes in parts, so that a form can call each setting by its title."""

    def __init__(self, *parts: str) -> None:
        super().__init__("".join(parts))
        self.parts = parts


def first_problem(error: ValidationError) -> tuple[tuple[int | str, ...], str]:
    """Where it lies, and a clause that follows "... is not valid: "."""
    problem = error.errors()[0]
    context = {
        name: f"{value:,}".removesuffix(".0") if isinstance(value, int | float) else value
        for name, value in problem.get("ctx", {}).items()
    }
    return problem["loc"], _CAUSES.get(problem["type"], "it cannot be read").format(**context)
