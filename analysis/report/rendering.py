"""Fills the templates. Every value is escaped, so a file's name stays text."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tellframe.analysis.report import wording


def _clock(time_s: float) -> str:
    minutes, seconds = divmod(round(time_s, 1), 60)
    if minutes >= 60:
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:04.1f}"
    return f"{minutes:.0f}:{seconds:04.1f}" if minutes else f"{seconds:.1f}\N{NO-BREAK SPACE}s"


def _flat(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in settings.items():
        yield from _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else [(f"{prefix}{name}", value)]


_TEMPLATES = Environment(
    loader=PackageLoader("tellframe.analysis.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {
    "clock": _clock,
    "flat": _flat,
    "printable": wording.printable,
    "when": lambda stamp: f"{datetime.fromisoformat(stamp):%Y-%m-%d %H:%M %Z}",
    "score": lambda p_fake: f"{p_fake:.2f}",
    "sentence": lambda text: wording.printable(f"{text[:1].upper()}{text[1:]}."),
}


def compile_templates() -> None:
    """Do now what the first page would wait for."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)


def render(template: str, **values: Any) -> bytes:
    """The file `template` in templates/, filled in, as UTF-8."""
    return _TEMPLATES.get_template(template).render(wording=wording, **values).encode(errors="backslashreplace")
