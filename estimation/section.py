"""What all sections of an experiment share: strict types, no unknown keys, readable errors."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from . import limits
from .errors import InputError, unknown

Real = Annotated[float, Field(allow_inf_nan=False)]
Pair = Annotated[list[Real], Field(min_length=2, max_length=2)]
Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_LENGTH)]

_WORDING = {
    "Input should be a valid dictionary": "expected a table of keys",
    "Input should be a valid number": "expected a number",
    "Input should be a valid integer": "expected a whole number",
    "Input should be a valid string": "expected text in quotes",
    "Input should be a valid list": "expected a list in [ ]",
    "Input should be": "must be",
}


class Section(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            check_keys(given, cls.allowed_keys())
        return given

    def __deepcopy__(self, memo: Any = None) -> Self:
        """It is frozen; pydantic would copy each section that is a default, at every read."""
        return self

    @classmethod
    def allowed_keys(cls) -> list[str]:
        return list(cls.model_fields)

    @classmethod
    def read(cls, given: Any) -> Self:
        """Validate plain data. The first fault is raised as an `InputError`."""
        try:
            return cls.model_validate(given)
        except ValidationError as errors:
            raise _reworded(errors.errors()[0]) from None


def check_keys(given: dict[str, Any], known: list[str]) -> None:
    for key in given:
        if key not in known:
            raise InputError("", unknown("key", str(key), known))


def _reworded(error: Any) -> InputError:
    # People count from 1. Brackets mark the member of a union, which is no part of the path.
    path = [str(p + 1) if isinstance(p, int) else p for p in error["loc"] if "[" not in str(p)]
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, InputError):
        return InputError(".".join(filter(None, [*path, cause.key])), cause.problem)
    if error["type"] == "missing":
        return InputError(".".join(path), "this key is required")
    message = error["msg"].split(" or instance of")[0].replace(" after validation", "")
    for theirs, ours in _WORDING.items():
        message = message.replace(theirs, ours)
    if not isinstance(error["input"], list | dict):
        message += f", not {error['input']!r:.60}"
    return InputError(".".join(path), message[0].lower() + message[1:])
