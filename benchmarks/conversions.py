"""Ordinary conversions of one video: each should keep its tracks, its crops and its score.

python -m benchmarks.conversions VIDEO [--checkpoint FILE | --no-scores] [--only WORD,WORD]

VIDEO is an upright SDR clip with square pixels, in 4:3 for the DV row.
It needs the `ffmpeg` program, with libzimg for the HDR rows.
"""

import argparse
import shlex
import subprocess
from pathlib import Path

import numpy as np

import tellframe
from tellframe.datamodules.faces.crops import read_crops
from tellframe.datamodules.faces.entry import StoreEntry
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.datamodules.faces.store import FaceStore, Job
from tellframe.files import scratch_folder

H264 = "-c:v libx264 -crf 14 -preset veryfast"
HEVC = "-c:v libx265 -crf 14 -preset ultrafast -x265-params log-level=none"
VP9 = "-c:v libvpx-vp9 -crf 15 -b:v 0 -deadline realtime -cpu-used 8"
BT709 = "-colorspace bt709 -color_primaries bt709 -color_trc bt709"
FROM_RGB = "format=gbrp,zscale=tin=bt709:pin=bt709:r=tv"


def _hdr(transfer: str) -> str:
    tags = f"-colorspace bt2020nc -color_primaries bt2020 -color_trc {transfer}"
    return f"-vf {FROM_RGB}:t={transfer}:p=bt2020:m=bt2020nc:npl=203,format=yuv420p10le {HEVC} {tags}"


# The name of the result, and ffmpeg's options for each step. A step works on the one before it.
CONVERSIONS: dict[str, list[str]] = {
    "copy.mkv": ["-c copy"],
    "copy.ts": ["-c copy"],
    "copy.flv": ["-c copy"],
    "fragmented.mp4": ["-c copy -movflags frag_keyframe+empty_moov"],
    "raw.h264": [H264],
    "late-start.mkv": ["-c copy -output_ts_offset 30000"],
    "late-start.mp4": ["-c copy -output_ts_offset 30000"],
    "stamps-wrap.ts": ["-c copy -output_ts_offset 95441.5"],
    "stamps-jump.ts": [f"-vf \"setpts='PTS+gte(N,25)*30000/TB'\" -vsync passthrough {H264}"],
    "thumbnail.mp4": [
        f"-filter_complex split[a][b];[a]trim=end_frame=1,scale=160:-2[c] -map [c] -map [b] -vsync vfr {H264}"
    ],
    "hevc.mp4": [f"{HEVC} -tag:v hvc1"],
    "vp8.webm": ["-c:v libvpx -crf 6 -b:v 8M -deadline realtime"],
    "vp9.webm": [VP9],
    "av1.mkv": ["-c:v libaom-av1 -crf 18 -usage realtime -cpu-used 8"],
    "xvid.avi": ["-c:v mpeg4 -q:v 2 -bf 2 -vtag xvid"],
    "mjpeg.avi": ["-c:v mjpeg -q:v 2"],
    "mpeg2.mpg": ["-c:v mpeg2video -q:v 2"],
    "wmv2.wmv": ["-c:v wmv2 -q:v 2"],
    "theora.ogv": ["-c:v libtheora -q:v 9"],
    "prores.mov": ["-c:v prores_ks -profile:v 2"],
    "prores-alpha.mov": ["-c:v prores_ks -profile:v 4 -pix_fmt yuva444p10le"],
    "dnxhr.mxf": ["-r 25 -c:v dnxhd -profile:v dnxhr_sq -pix_fmt yuv422p"],
    "uncompressed.avi": ["-c:v rawvideo -pix_fmt uyvy422"],
    "uncompressed.y4m": [""],
    "rgb.mov": ["-c:v png"],
    "palette.gif": ["-vf split[a][b];[a]palettegen[p];[b][p]paletteuse"],
    "full-range.mp4": [f"-vf scale=out_range=pc -color_range pc {H264}"],
    "full-range-10-bit.mkv": [f"-vf scale=out_range=pc,format=yuv420p10le -color_range pc {HEVC}"],
    "bt709.mp4": [f"-vf {FROM_RGB}:t=bt709:p=bt709:m=bt709,format=yuv420p {H264} {BT709}"],
    "bt709-422-10-bit.mov": [f"-vf {FROM_RGB}:t=bt709:p=bt709:m=bt709,format=yuv422p10le {H264} {BT709}"],
    "bt2020.mp4": [
        f"-vf {FROM_RGB}:m=bt2020nc:p=bt2020:t=2020_10,format=yuv420p10le {HEVC} "
        "-colorspace bt2020nc -color_primaries bt2020 -color_trc bt2020-10"
    ],
    "display-p3.mov": [
        f"-vf {FROM_RGB}:m=bt709:p=smpte432:t=bt709,format=yuv420p {H264} {BT709} -color_primaries smpte432"
    ],
    "hdr-pq.mp4": [_hdr("smpte2084")],
    "hdr-hlg.mov": [_hdr("arib-std-b67")],
    "interlaced-top.ts": [f"-vf tinterlace=interleave_top {H264} -flags +ildct+ilme -top 1"],
    "interlaced-bottom.mpg": [
        "-vf tinterlace=interleave_bottom -r 15 -c:v mpeg2video -q:v 2 -flags +ildct+ilme -top 0"
    ],
    "flagged-interlaced.mts": [f"-vf setfield=tff {H264} -flags +ildct+ilme -f mpegts"],
    "camcorder.dv": ["-vf scale=720:576,setdar=4/3 -r 25 -pix_fmt yuv420p"],
    "anamorphic.mp4": [f"-vf setsar=1,scale=trunc(iw*3/8)*2:ih {H264}"],
    "phone-turned.mp4": [f"-vf transpose=clock {H264}", "-c copy -metadata:s:v rotate=90"],
    "phone-upside-down.mp4": [f"-vf hflip,vflip {H264}", "-c copy -metadata:s:v rotate=180"],
    "phone-hlg-turned.mov": [
        _hdr("arib-std-b67").replace("-vf ", "-vf transpose=cclock,"),
        "-c copy -metadata:s:v rotate=270",
    ],
    "phone-60-fps.mp4": [f"-r 60 {H264}"],
    "variable-rate.mp4": [f"-vf \"select='gt(mod(n,5),0)+eq(n,0)'\" -vsync vfr {H264}"],
    "screen.mov": [f"-vf pad=iw+400:ih+200:240:120:white -r 60 {H264} -pix_fmt yuv444p"],
    "screen-odd-size.webm": [f"-vf format=yuv444p,pad=iw+101:ih+51:50:25:gray {VP9} -live 1"],
    "story.mp4": [f"-vf scale=720:-2,pad=720:max(ih\\\\,1280):0:(oh-ih)/2 {H264}"],
    "messenger.mp4": ["-vf scale=-2:360 -c:v libx264 -profile:v baseline -crf 28"],
    "mms.3gp": ["-vf setsar=1,scale=352:288 -c:v mpeg4 -q:v 4"],
}


def convert(source: Path, out: Path, steps: list[str]) -> None:
    """Raises CalledProcessError if this ffmpeg cannot do a step."""
    for number, options in enumerate(steps, 1):
        target = out if number == len(steps) else out.with_stem("step")
        command = ["ffmpeg", "-v", "error", "-y", "-i", f"file:{source}", "-an", *shlex.split(options), str(target)]
        subprocess.run(command, check=True, capture_output=True, text=True)
        source = target


def crop_difference(original: StoreEntry, converted: StoreEntry) -> float:
    """The mean difference, in levels of 255, of the longest tracks' crops at up to 8 times that both have."""
    first, second = (max(entry.tracks, key=lambda track: len(track.frames)) for entry in (original, converted))
    rows = np.unique(np.linspace(0, len(second.frames) - 1, 8).astype(int))
    nearest = np.abs(first.times_s - second.times_s[rows, None]).argmin(axis=1)
    ours, theirs = read_crops(first.folder, nearest.tolist()), read_crops(second.folder, rows.tolist())
    return float((ours.float() - theirs).abs().mean())


def main() -> None:
    """Print a Markdown table, a row as soon as it is known."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", type=Path)
    scoring = parser.add_mutually_exclusive_group()
    scoring.add_argument("--checkpoint", type=Path, help="by default, the detector of `tellframe.detect`")
    scoring.add_argument("--no-scores", action="store_true", help="compare only tracks and crops")
    parser.add_argument("--only", default="", help="make only the conversions with one of these words in their name")
    parser.add_argument("--seconds", type=float, default=2, help="how much of the video to use (default: 2)")
    arguments = parser.parse_args()

    def report(path: Path) -> None:
        entry, difference, score = store.add(Job(path)).entry, "", ""
        if entry.track_count:
            difference = f"{crop_difference(original, entry):.1f}"
        if not arguments.no_scores:
            answer = tellframe.detect(path, arguments.checkpoint)
            score = answer.verdict if answer.p_fake is None else f"{answer.p_fake:.2f} {answer.verdict}"
        tracks = " + ".join(str(len(track.frames)) for track in entry.tracks) or entry.status
        cells = (
            path.name,
            entry.frames,
            f"{entry.length_s:.2f}",
            tracks,
            difference,
            score,
            entry.reason or entry.damage,
        )
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    with scratch_folder() as folder:
        store, source = FaceStore(folder / "store", FaceSettings()), folder / "original.mp4"
        convert(
            arguments.video, source, [f"-t {arguments.seconds} -c:v libx264 -crf 1 -preset veryfast -pix_fmt yuv420p"]
        )
        if not (original := store.add(Job(source)).entry).track_count:
            parser.error(f"{arguments.video} has no track to compare with: {original.reason}")
        print(
            "| File | Frames | Seconds | Frames of each track | Crop difference | `p_fake` | Note |\n"
            + "|---" * 7
            + "|"
        )
        report(source)
        for name, steps in CONVERSIONS.items():
            if any(word in name for word in arguments.only.split(",")):
                try:
                    convert(source, folder / name, steps)
                except subprocess.CalledProcessError as error:
                    print(f"| {name} | | | | | | ffmpeg could not make it: {error.stderr.strip().splitlines()[0]} |")
                else:
                    report(folder / name)
                (folder / name).unlink(missing_ok=True)


if __name__ == "__main__":
    main()
