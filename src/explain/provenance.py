"""What a file says of its own making: its Content Credentials (C2PA) and its tags. None of it enters a score."""

import html
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import c2pa
from PIL import ExifTags, Image

from tellframe.datamodules.errors import TellframeError, VideoError
from tellframe.datamodules.video.photo import DAMAGE, is_photo, open_photo
from tellframe.datamodules.video.reader import open_local

TRUST_VARIABLE = "TELLFRAME_C2PA_TRUST"  # names a PEM file of the certificate authorities whose signers are trusted
_OFFLINE = {"verify": {"remote_manifest_fetch": False, "ocsp_fetch": False}, "core": {"allowed_network_hosts": []}}
_MOST_LETTERS, _MOST_ITEMS = 300, 20
# IPTC's digital source types, which both credentials and XMP use.
_GENERATED = {
    "trainedalgorithmicmedia": "made by generative AI",
    "compositewithtrainedalgorithmicmedia": "edited with generative AI",
    "compositesynthetic": "a composite with generated parts",
}
_SOURCES = _GENERATED | {
    "digitalcapture": "captured by a camera",
    "computationalcapture": "captured by a camera, from several frames",
    "screencapture": "captured from a screen",
    "algorithmicmedia": "made by an algorithm",
    "algorithmicallyenhanced": "enhanced by an algorithm",
}
_SETTINGS, _AI_LABEL = "Generator's settings", "Label for AI-generated content"
# By the last part of a tag's name in EXIF, XMP, PNG or a video's container, in lower case.
_TAGS = {
    **dict.fromkeys(["make", "manufacturer"], "Camera maker"),
    "model": "Camera",
    "lensmodel": "Lens",
    **dict.fromkeys(["datetimeoriginal", "createdate", "creation_time", "creationdate", "date"], "Created"),
    **dict.fromkeys(["datetime", "modifydate"], "Changed"),
    **dict.fromkeys(["software", "creatortool", "softwareagent"], "Software"),
    "encoder": "Encoder",
    "handler_name": "Written by",
    **dict.fromkeys(["artist", "author", "creator", "credit"], "Credit"),
    **dict.fromkeys(["copyright", "rights"], "Copyright"),
    **dict.fromkeys(["title", "comment", "usercomment", "description", "imagedescription"], "Description"),
    "digitalsourcetype": "Source",
    **dict.fromkeys(["parameters", "prompt", "workflow"], _SETTINGS),
    "aigc": _AI_LABEL,
    **dict.fromkeys(["location", "iso6709", "gpslatitude"], "Place"),
}
_SAYS_NOTHING = ("", "VideoHandler", "SoundHandler", "DataHandler")
_TIME = re.compile(r"(\d{4})[-:](\d\d)[-:](\d\d)[T ](\d\d:\d\d:\d\d)[.\d]*(Z|\+00:00)?[-+:\d]*")
_XMP_FIELD = re.compile(r"""\w:(\w+)(?:(?: rdf:resource)?=(?:"([^"]*)"|'([^']*)')|>([^<>]+)<)""")
_XMP_LIST = re.compile(
    r"<rdf:(?:Alt|Bag|Seq)>\s*<rdf:li(?: xml:lang=[^>]{0,40})?>"
)  # between a field and its first value


def _short(value: object) -> str:
    if isinstance(value, bytes):  # EXIF's comments start with the name of their encoding
        value = re.sub(rb"^(ASCII|UNICODE)", b"", value).replace(b"\0", b"").decode(errors="replace")
    text = " ".join(str(value).replace("\0", " ").split())
    return text if len(text) <= _MOST_LETTERS else f"{text[:_MOST_LETTERS]}…"


def _time(text: str) -> str:
    """One spelling for EXIF's, XMP's and ISO's, so that a time is listed once. It is local unless it says UTC."""
    found = _TIME.fullmatch(text)
    return f"{found[1]}-{found[2]}-{found[3]} {found[4]}{' UTC' * bool(found[5])}" if found else text


def _distinct[T](items: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(filter(None, items)))[:_MOST_ITEMS]


def _source(address: object) -> str:
    name = _short(address).rpartition("/")[2]
    return _SOURCES.get(name.lower(), name)


def _context() -> c2pa.Context:
    if not (file := os.environ.get(TRUST_VARIABLE)):
        return c2pa.Context.from_dict(_OFFLINE)
    if "BEGIN CERTIFICATE" not in (pem := Path(file).read_text()):
        raise ValueError("it holds none")
    anchors = [{"trust_kind": kind, "trust_anchors": pem} for kind in ("manifest", "tsa")]
    return c2pa.Context.from_dict(_OFFLINE | {"trust": {"anchors": anchors}})


def check_trust_list() -> None:
    """Raises TellframeError if one is named and is no use. Once it is used, the library refuses to work in a fork."""
    if file := os.environ.get(TRUST_VARIABLE):
        try:
            _context().close()
        except (OSError, ValueError, c2pa.C2paError) as error:
            raise TellframeError(
                f"{TRUST_VARIABLE} must name a PEM file of certificates, not {file}: {error}"
            ) from None


def _actions(manifest: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for assertion in manifest.get("assertions", []):
        if assertion["label"].startswith("c2pa.actions"):
            yield from assertion["data"].get("actions", [])


def _step(action: dict[str, Any]) -> str:
    agent, source = action.get("softwareAgent"), action.get("digitalSourceType")
    agent = agent.get("name") if isinstance(agent, dict) else agent
    name = action["action"].removeprefix("c2pa.").replace("_", " ")
    return _short(name + (f" with {agent}" if agent else "") + (f": {_source(source)}" if source else ""))


def _summary(store: dict[str, Any]) -> dict[str, Any]:
    active = store["manifests"][store["active_manifest"]]
    signature, makers = active.get("signature_info", {}), active.get("claim_generator_info", [])
    earlier = [manifest for manifest in store["manifests"].values() if manifest is not active]
    actions = [action for manifest in (*earlier, active) for action in _actions(manifest)]
    sources = (_source(action.get("digitalSourceType", "")) for action in actions)
    faults = (fault for fault in store.get("validation_status", []) if not fault["code"].endswith(".untrusted"))
    return {
        "state": store["validation_state"].lower(),
        "signer": _short(signature.get("issuer") or signature.get("common_name") or ""),
        "signed": _time(_short(signature.get("time") or "")),
        "made_with": _short(", ".join(maker["name"] for maker in makers) or active.get("claim_generator") or ""),
        "steps": _distinct(map(_step, actions)),
        "generated": _distinct(source for source in sources if source in _GENERATED.values()),
        "faults": _distinct(_short(f"{fault.get('explanation', '')} ({fault['code']})") for fault in faults),
    }


def read_credentials(path: Path) -> dict[str, Any]:
    """Its `state` is trusted, valid or invalid, with what they claim; or absent, remote, unsupported or unreadable."""
    try:
        with _context() as context, path.open("rb") as file, c2pa.Reader(None, file, context=context) as reader:
            return _summary(json.loads(reader.json()))
    except c2pa.C2paError.ManifestNotFound:
        return {"state": "absent"}
    except c2pa.C2paError.NotSupported:
        return {"state": "unsupported"}
    except (c2pa.C2paError, LookupError, TypeError, AttributeError, ValueError) as error:
        return {"state": "remote" if "remote" in str(error).lower() else "unreadable"}


def _xmp_fields(xmp: bytes | str) -> Iterator[tuple[str, object]]:
    text = xmp.decode(errors="replace") if isinstance(xmp, bytes) else xmp
    text = _XMP_LIST.sub("", text)
    # In XMP, `parameters` are those of an ordinary edit.
    return (
        (name, html.unescape("".join(values))) for name, *values in _XMP_FIELD.findall(text) if name != "parameters"
    )


def _exif_fields(image: Image.Image) -> Iterator[tuple[str, object]]:
    with suppress(*DAMAGE):
        exif = image.getexif()
        for number, value in (*exif.items(), *exif.get_ifd(ExifTags.IFD.Exif).items()):
            yield ExifTags.TAGS.get(number, ""), value
        if ExifTags.GPS.GPSLatitude in exif.get_ifd(ExifTags.IFD.GPSInfo):
            yield "location", "recorded"


def _all_tags(path: Path) -> Iterator[tuple[str, object]]:
    with suppress(VideoError, av.FFmpegError, *DAMAGE):  # what was read until then stands
        if not is_photo(path):
            with open_local(path) as container:
                for tags in (container.metadata, *(stream.metadata for stream in container.streams.video)):
                    yield from tags.items()
            return
        with open_photo(path) as image:
            if image.format == "PNG":  # its text may follow its pixels
                image.load()
            yield from _exif_fields(image)
            yield from _xmp_fields(image.info.get("xmp") or "")
            yield from ((str(name), value) for name, value in image.info.items())


def _says_generated(tag: tuple[str, str]) -> bool:
    return tag[0] in (_SETTINGS, _AI_LABEL) or tag[1] in _GENERATED.values()


def read_tags(path: Path) -> list[tuple[str, str]]:
    """Those that bear on how the file was made. A place is only said to be there, since a report may be sent on."""

    def known() -> Iterator[tuple[str, str]]:
        for name, value in _all_tags(path):
            if (label := _TAGS.get(name.rpartition(".")[2].lower())) and (text := _short(value)) not in _SAYS_NOTHING:
                if label == "Place":
                    text = "recorded in the file, and not shown here"
                yield label, _source(text) if label == "Source" else _time(text)

    return _distinct(sorted(known(), key=_says_generated, reverse=True))  # a long list is cut


def read_provenance(path: Path) -> dict[str, Any]:
    """The `credentials` and `tags` of a file that could be decoded, and whether either `says_generated`."""
    credentials, tags = read_credentials(path), read_tags(path)
    tagged = any(map(_says_generated, tags))
    return {"credentials": credentials, "tags": tags, "says_generated": tagged or bool(credentials.get("generated"))}
