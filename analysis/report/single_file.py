"""A page and all that it shows, as one HTML file that opens anywhere."""

import base64
import html
import mimetypes
import re
from collections.abc import Iterator
from pathlib import Path

MAX_PART_BYTES = 100_000_000  # browsers fail on much longer data URLs
_PIECE_BYTES = 3 * 2**16  # a multiple of 3, so that the pieces' base64 can be joined
_NOTE = b"<!--note-->"
# All of a user's text on the page is escaped, so none of it can look like these.
_LINK = re.compile(rb'(src|href)="(\w+\.\w+)"')
_TO_INDEX = re.compile(rb'<a href="\.\./index\.html">.*?</a>')


def as_single_file(folder: Path, note: str = "") -> Iterator[bytes]:
    """The page in `folder`, piece by piece, with `note` above its evidence."""
    too_large = {file.name for file in folder.iterdir() if file.stat().st_size > MAX_PART_BYTES}
    cards = f'<section class="card"><h2>Note</h2><p class="typed" dir="auto">{html.escape(note)}</p></section>' * bool(
        note.strip()
    )
    if too_large:
        cards += f'<p class="card">Too large to be in this copy: {", ".join(sorted(too_large))}.</p>'
    page = _TO_INDEX.sub(b"", (folder / "index.html").read_bytes()).replace(_NOTE, cards.encode(), 1)
    start = 0
    for link in _LINK.finditer(page):
        yield page[start : link.start()]
        start, attribute, name = link.end(), link[1].decode(), link[2].decode()
        if name in too_large or not (folder / name).is_file():
            yield b"hidden"
            continue
        yield f'{attribute}="data:{mimetypes.guess_file_type(name)[0]};base64,'.encode()
        with (folder / name).open("rb") as file:
            while piece := file.read(_PIECE_BYTES):
                yield base64.b64encode(piece)
        yield b'"'
    yield page[start:]
