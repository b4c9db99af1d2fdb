"""Checked options for pydantic models and dataclasses, with errors that name the setting as the user typed it."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidatorFunctionWrapHandler, model_validator

from tellframe.datamodules.errors import TellframeError


def number(default: float, low: float, high: float, step: int | None = None) -> Any:
    """A field from `low` to `high`, both included, and a multiple of `step`. A whole `default` makes it whole."""
    kind = f"a multiple of {step}" if step else "a whole number" if isinstance(default, int) else "a number"
    return Field(default, ge=low, le=high, multiple_of=step, strict=True, description=f"{kind} from {low} to {high}")


def flag(default: bool) -> Any:
    """A field that is on or off."""
    return Field(default, description="true or false")


def _checked(cls: Any, values: Any, handler: ValidatorFunctionWrapHandler, prefix: str) -> Any:
    try:
        return handler(values)
    except ValidationError as error:
        problem, fields = error.errors()[0], cls.__pydantic_fields__
        if not problem["loc"]:  # a rule about several fields, in its own words
            raise TellframeError(str(problem["ctx"]["error"])) from None
        place = problem["loc"][0]
        name = list(fields)[place] if isinstance(place, int) else place
        if name not in fields:
            fault = f"is not a setting. There are: {', '.join(fields)}"
        elif problem["type"] == "missing":
            fault = "is not set"
        elif wanted := fields[name].description:
            fault = f"must be {wanted}, not {problem['input']!r}"
        else:
            fault = f"cannot be {problem['input']!r}: {problem['msg'][0].lower()}{problem['msg'][1:]}"
        raise TellframeError(f"{prefix}{name} {fault}.") from None


def errors_under(prefix: str) -> Any:
    """A validator to put in the class's body. It raises TellframeError from the first bad field's description."""

    @classmethod  # type: ignore[misc]
    def validate(cls: Any, values: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        return _checked(cls, values, handler, f"{prefix}.")

    return model_validator(mode="wrap")(validate)


class Options(BaseModel):
    """A value of the wrong type or out of range raises TellframeError. Nothing is converted, but ints to floats."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
    prefix: ClassVar[str] = ""  # where these options are in the config, as in "optim."

    @model_validator(mode="wrap")
    @classmethod
    def _errors(cls, values: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        return _checked(cls, values, handler, cls.prefix)
