"""What a player does to decoded pictures, with FFmpeg's filters: deinterlacing, tone mapping and gamut conversion.

Pictures that need none of it pass untouched.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby

import av
from av.filter import Graph
from av.video.reformatter import ColorPrimaries, ColorTrc

Filters = list[tuple[str, str]]  # each filter's name and arguments

# Many progressive recordings are flagged as interlaced: idet takes the flag off frames that show no combing.
# One picture a frame, and not one a field, keeps the frames' numbers and rate.
_DEINTERLACE: Filters = [("idet", ""), ("yadif", "mode=send_frame:deint=interlaced")]
_FIELD_ORDERS = (2, 3, 4, 5)  # FFmpeg's numbers for the kinds of interlacing

# PyAV's FFmpeg has no zscale, which `tonemap` needs for its linear light, and the tone mapping of `scale` takes
# seconds to start and darkens faces. So the curves are given to lutrgb, as FFmpeg expressions.
_SIGNAL = "(val/maxval)"
_WHITE_NITS = 203  # the diffuse white of HDR (ITU-R BT.2408), which becomes SDR's white
_HDR_NITS: dict[int, str] = {  # the EOTFs of ITU-R BT.2100. HLG's is for a 1,000 nit display, channel by channel.
    ColorTrc.SMPTE2084: (
        f"10000*pow(max(pow({_SIGNAL},1/78.84375)-0.8359375,0)/(18.8515625-18.6875*pow({_SIGNAL},1/78.84375)),6.277395)"
    ),
    ColorTrc.ARIB_STD_B67: (
        f"1000*pow(if(lt({_SIGNAL},0.5),pow({_SIGNAL},2)/3,(exp(({_SIGNAL}-0.55991073)/0.17883277)+0.28466892)/12),1.2)"
    ),
}
_KNEE = 0.75  # of white. Light below it is kept as it is, and all above it is rolled off into what is left.
_GAMMA = 2.4  # ITU-R BT.1886
_TO_BT709: dict[int, str] = {  # in linear light
    ColorPrimaries.BT2020: "1.6605:-0.5876:-0.0728:0:-0.1246:1.1329:-0.0083:0:-0.0182:-0.1006:1.1187",
    ColorPrimaries.SMPTE432: "1.2249:-0.2249:0:0:-0.0421:1.0421:0:0:-0.0196:-0.0786:1.0983",  # Display P3
}


def _curve(expression: str) -> tuple[str, str]:
    return "lutrgb", ":".join(f"{channel}='maxval*({expression})+0.5'" for channel in "rgb")


def _colour_filters(transfer: int, primaries: int) -> Filters:
    if transfer in _HDR_NITS:
        over = f"st(0,{_HDR_NITS[transfer]}/{_WHITE_NITS}-{_KNEE})"
        light = f"{_KNEE}+if(gt({over},0),ld(0)/(1+ld(0)/{1 - _KNEE}),ld(0))"
        primaries = ColorPrimaries.BT2020 if primaries == ColorPrimaries.UNSPECIFIED else primaries
    elif primaries in _TO_BT709:
        light = f"pow({_SIGNAL},{_GAMMA})"
    else:
        return []
    return [
        ("scale", "flags=bicubic+full_chroma_int+accurate_rnd"),
        ("format", "gbrp16le"),
        _curve(light),
        ("colorchannelmixer", _TO_BT709.get(primaries, "")),
        _curve(f"pow({_SIGNAL},1/{_GAMMA})"),
        ("scale", "out_color_matrix=bt709:out_range=tv:sws_dither=none"),
        ("format", "yuv420p"),
        ("setparams", "color_trc=bt709:color_primaries=bt709"),
    ]


def _filtered(pictures: Iterator[av.VideoFrame], filters: Filters) -> Iterator[av.VideoFrame]:
    first, graph = next(pictures), Graph()
    graph.threads = 1  # videos are read in parallel, one to a process
    source = f"video_size={first.width}x{first.height}:pix_fmt={first.format.name}:time_base=1/1"
    source += f":colorspace={first.colorspace}:range={first.color_range}"
    graph.link_nodes(*(graph.add(*node) for node in [("buffer", source), *filters, ("buffersink", "")])).configure()
    for picture in chain([first], pictures, [None]):
        graph.vpush(picture)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield graph.vpull()


def is_interlaced(stream: av.VideoStream) -> bool:
    """Whether the container says so. HEVC and most lossless codecs do not flag their pictures."""
    return stream.cctx.field_order in _FIELD_ORDERS


def needs_filters(picture: av.VideoFrame) -> bool:
    """Whether `picture` is flagged as interlaced, as HDR or as of a wide gamut."""
    return picture.interlaced_frame or picture.color_trc in _HDR_NITS or picture.color_primaries in _TO_BT709


def displayed[Note](
    decoded: Iterable[tuple[av.VideoFrame, Note]], interlaced: bool = False
) -> Iterator[tuple[av.VideoFrame, Note]]:
    """One picture for each decoded one, in order, each with the note that it came with.

    With `interlaced`, pictures are checked for combing even before one is flagged.
    """
    notes = deque[Note]()

    def kind(pair: tuple[av.VideoFrame, Note]) -> tuple:
        nonlocal interlaced
        picture = pair[0]
        interlaced |= picture.interlaced_frame  # the flag may come and go, and a deinterlacer needs the neighbours
        layout = picture.width, picture.height, picture.format.name, picture.colorspace, picture.color_range
        return interlaced, picture.color_trc, picture.color_primaries, layout

    def noted(pairs: Iterator[tuple[av.VideoFrame, Note]]) -> Iterator[av.VideoFrame]:
        for picture, note in pairs:
            notes.append(note)
            yield picture

    for (combed, transfer, primaries, _), pairs in groupby(decoded, kind):
        if filters := (_DEINTERLACE if combed else []) + _colour_filters(transfer, primaries):
            yield from ((picture, notes.popleft()) for picture in _filtered(noted(pairs), filters))
        else:
            yield from pairs
