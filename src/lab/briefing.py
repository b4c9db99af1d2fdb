"""What a lab tells its participants: the consent form, the instructions, and how to get paid."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import quote, urlsplit

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    ValidationError,
    field_validator,
)

from tellframe.datamodules.errors import TellframeError
from tellframe.web.server import describe


def _quoted(value: object) -> object:
    if not isinstance(value, str):  # YAML reads the code 0123 as 83
        raise ValueError("it must be text, so put it in quotes")
    return value


def _web_link(link: str) -> str:
    if (parts := urlsplit(link)).scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("a link must start with https:// or http://")
    return link


type _Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000), BeforeValidator(_quoted)
]
type _Link = Annotated[_Text, AfterValidator(_web_link)]


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        for name, count in Counter(str(key.value) for key, _ in node.value).items():
            if count > 1:
                raise yaml.YAMLError(f"{name} is set {count} times")
        return super().construct_mapping(node, deep)


class Completion(BaseModel):
    """What takes a participant back to the platform that pays them. In a link, `{person}` stands for their ID."""

    model_config = ConfigDict(extra="forbid")

    code: _Text | None = None
    link: _Link | None = None
    declined_link: _Link | None = None

    def shown_to(self, person: str, declined: bool = False) -> dict[str, str | None]:
        """The `code` and `link` on this person's last page."""
        code, link = (None, self.declined_link) if declined else (self.code, self.link)
        return {"code": code, "link": link and link.replace("{person}", quote(person, safe=""))}


class Briefing(BaseModel):
    """The texts around a task, in the order in which they are shown. All are plain text."""

    model_config = ConfigDict(extra="forbid")

    format: Literal[1] = 1
    title: str = "Paint what looks wrong"
    consent: _Text | None = None
    instructions: _Text | None = None
    completion: Completion = Completion()

    @field_validator("completion", mode="before")
    @classmethod
    def _code_or_link(cls, value: object) -> object:
        if value is None or isinstance(value, dict | Completion):
            return value or {}
        return {"link" if ":" in str(value) or "/" in str(value) else "code": value}

    @classmethod
    def read(cls, path: Path) -> Self:
        """From a YAML file. A setting that is unknown, repeated or out of range is an error that names it."""
        from tellframe.datamodules.sets.listing import read_text  # late: it brings the video libraries

        try:
            return cls.model_validate(yaml.load(read_text(path), _Loader) or {})
        except yaml.YAMLError as error:
            raise TellframeError(f"{path} cannot be read as YAML: {error}") from None
        except ValidationError as error:
            raise TellframeError(f"{path}: {describe(error)}. `tellframe study example` shows each setting.") from None
