"""Has the API reference show the comment beside a field, or else above it, as that field's docstring."""

import ast
from itertools import takewhile
from typing import Any

from griffe import Attribute, Docstring, Extension


class FieldComments(Extension):
    """Griffe loads this by the path in zensical.toml."""

    def on_attribute_instance(self, *, node: Any, attr: Attribute, **_: Any) -> None:
        """Only for fields in the body of a class: what a constructor sets is not public."""
        if attr.docstring or not isinstance(getattr(node, "parent", None), ast.ClassDef):
            return
        lines = attr.module.lines
        beside = lines[node.end_lineno - 1].encode()[node.end_col_offset :].decode()
        above = takewhile(lambda line: line.lstrip().startswith("#"), reversed(lines[: node.lineno - 1]))
        parts = [part.strip() for part in (beside or " ".join(reversed(list(above)))).split("# ")]
        text = " ".join(part for part in parts if part and not part.startswith(("type:", "noqa")))
        if text or attr.annotation:  # an empty docstring still gets a field listed
            attr.docstring = Docstring(text, parent=attr)
