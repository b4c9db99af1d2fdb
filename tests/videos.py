"""Generated videos: numbered frames in any format, and scenes with several people."""

from fractions import Fraction

import av
import numpy as np

from tellframe.datamodules.sets.drawn.actor import Actor
from tellframe.datamodules.sets.drawn.filming import add_noise, background, paste
from tellframe.datamodules.video.writer import VideoWriter

COLOUR = (200, 120, 90)
PQ, HLG = 16, 18


def numbered(number, width=256, height=128):
    """The top half spells the number in eight bars, lowest bit first. The bottom half is COLOUR."""
    image = np.full((height, width, 3), COLOUR, np.uint8)
    image[: height // 2] = 255 * (number >> (np.arange(width) * 8 // width) & 1)[:, None]
    return image


def number_of(image):
    height, width = image.shape[:2]
    return sum(int(image[height // 4, width * (2 * bit + 1) // 16, 1] > 128) << bit for bit in range(8))


def write_numbered(path, codec="libx264", pix_fmt="yuv420p", width=256, stamps=range(30), options=None, **tags):
    """`stamps` are in 25ths of a second."""
    with av.open(str(path), "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as container:
        stream = container.add_stream(codec, rate=25, options=options or {})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt, stream.cctx.bit_rate = (
            width,
            128,
            pix_fmt,
            2_000_000,
        )
        colours = {}
        if "rotation" in tags:
            stream.set_display_rotation(tags["rotation"], hflip=tags.get("mirror", False))
        if "pixel_aspect" in tags:
            stream.cctx.sample_aspect_ratio = tags["pixel_aspect"]
        if tags.get("bt709"):
            stream.cctx.colorspace, colours["dst_colorspace"] = 1, "ITU709"
        if tags.get("full_range"):
            stream.cctx.color_range, colours["dst_color_range"] = 2, "JPEG"
        for number, stamp in enumerate(stamps):
            frame = av.VideoFrame.from_ndarray(numbered(number, width), "rgb24")
            frame = frame.reformat(format=pix_fmt, threads=1, **colours)  # more threads would hang a forked worker
            frame.pts, frame.time_base = stamp, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_pictures(path, images, transfer=None, pixel_aspect=None, first_stamp=0, **options):
    """H.264 at 25 a second. With the number of an HDR `transfer`, `images` are its 10-bit BT.2020 signal, 0 to 1."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=25, options={"crf": "4", "preset": "superfast"} | options)
        stream.cctx.height, stream.cctx.width = images[0].shape[:2]
        stream.cctx.pix_fmt, matrix = ("yuv420p10le", "BT2020") if transfer else ("yuv420p", "ITU601")
        if transfer:
            stream.cctx.color_trc, stream.cctx.color_primaries, stream.cctx.colorspace = transfer, 9, 9
        if pixel_aspect:
            stream.cctx.sample_aspect_ratio = pixel_aspect
        for stamp, image in enumerate(images, first_stamp):
            pixels = ((image * 65535).round().astype(np.uint16), "rgb48le") if transfer else (image, "rgb24")
            frame = av.VideoFrame.from_ndarray(*pixels)
            frame = frame.reformat(format=stream.cctx.pix_fmt, dst_colorspace=matrix, dst_color_range="MPEG", threads=1)
            frame.pts, frame.time_base = stamp, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def hdr_signal(rgb, transfer, white_nits=203):
    """uint8 SDR as PQ or HLG, by ITU-R BT.2087, BT.2100 and BT.2408. HLG's gamma is applied to each channel."""
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits = white_nits * (rgb / 255) ** 2.4 @ to_bt2020.T
    if transfer == PQ:
        power = (nits / 10000) ** (2610 / 16384)
        return ((3424 + 2413 * 32 * power) / (4096 + 2392 * 32 * power)) ** (2523 / 32)
    light = (nits / 1000) ** (1 / 1.2)
    return np.where(light < 1 / 12, (3 * light) ** 0.5, 0.17883 * np.log(np.maximum(12 * light, 1) - 0.28467) + 0.55991)


def write_joined(path, *parts):
    """A transport stream that changes from one part to the next. Each part is (images, its pixel aspect)."""
    data, stamp = b"", 0
    for images, pixel_aspect in parts:
        data += write_pictures(path, images, pixel_aspect=pixel_aspect, first_stamp=stamp + 5).read_bytes()
        stamp += len(images)
    path.write_bytes(data)
    return path


def scene(frames, people, backdrop=lambda _: 0, size=(400, 224)):
    """RGB frames. `people(frame)` lists (actor's seed, centre, face height), and `backdrop(frame)` is a seed."""
    rng, actors, backdrops = np.random.default_rng(0), {}, {}
    for index in range(frames):
        if (seed := backdrop(index)) not in backdrops:
            backdrops[seed] = background(seed, *size)
        canvas = backdrops[seed].copy()
        for seed, centre, face_height in people(index):
            actors[seed] = actors.get(seed) or Actor(seed)
            paste(canvas, actors[seed], index / 30, centre, face_height)
        add_noise(canvas, rng)
        yield canvas


def write_video(path, images):
    images = list(images)
    path.parent.mkdir(parents=True, exist_ok=True)
    with VideoWriter(path, images[0].shape[1], images[0].shape[0], crf="18", preset="ultrafast") as writer:
        for image in images:
            writer.write(image)
    return path
