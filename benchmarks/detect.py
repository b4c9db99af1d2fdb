"""`tellframe detect` on a looped video: its speed against play time, and its peak memory. Use an idle machine."""

import argparse
import itertools
import json
import select
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import psutil

from benchmarks.timing import COMMAND

_SAMPLE_EVERY_S = 0.5  # a sample walks every page table, and more of them would slow the run


def loop(video: Path, out: Path, length_s: float) -> None:
    """Repeat a video's packets, so that decoding costs what it does in the original."""
    with av.open(f"file:{video}") as source, av.open(f"file:{out}", "w") as output:
        stream = source.streams.video[0]
        copy = output.add_stream_from_template(stream)
        packets = [(bytes(p), p.pts, p.dts, p.duration, p.is_keyframe) for p in source.demux(stream) if p.size]
        period = max(pts + duration for _, pts, _, duration, _ in packets) - packets[0][1]
        for turn in itertools.count():
            for data, pts, dts, duration, is_keyframe in packets:
                packet = av.Packet(data)
                packet.pts, packet.dts, packet.duration = pts + turn * period, dts + turn * period, duration
                packet.stream, packet.time_base, packet.is_keyframe = copy, stream.time_base, is_keyframe
                if packet.dts * stream.time_base >= length_s:
                    return
                output.mux(packet)


def run(checkpoint: Path, video: Path) -> tuple[dict, float, float]:
    """The answer, the seconds until it came, and the peak MB of all processes, counting shared pages once."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen([COMMAND, "detect", video, "--checkpoint", checkpoint, "--json"], stdout=subprocess.PIPE) as top:
        while not select.select([top.stdout], [], [], _SAMPLE_EVERY_S)[0]:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(one.memory_full_info().pss for one in [top, *top.children(recursive=True)]))
        seconds, line = time.perf_counter() - started, top.stdout.readline()
    if not line:
        raise SystemExit(top.returncode)
    return json.loads(line), seconds, peak / 1e6


def main() -> None:
    """Print a row for each checkpoint and length."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.detect", description=__doc__)
    parser.add_argument("video", type=Path, help="an MP4 of a face")
    parser.add_argument("checkpoints", nargs="+", type=Path)
    parser.add_argument("--minutes", nargs="+", type=float, default=[1, 10])
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        videos = {Path(folder, f"{minutes}.mp4"): minutes for minutes in given.minutes}
        for video, minutes in videos.items():
            loop(given.video, video, 60 * minutes)
        print(f"{len(psutil.Process().cpu_affinity())} cores\n")
        print("| Checkpoint | Minutes | Frames | Judged | Start-up, s | Times play speed | Peak MB | Memory ratio |")
        print("|---" * 8 + "|")
        for checkpoint in given.checkpoints:
            # A missing file costs the imports, the checkpoint and the worker, and nothing else.
            start_up_s, peaks = min(run(checkpoint, Path(folder, "missing"))[1] for _ in range(2)), []
            for video in videos:
                answer, seconds, peak = run(checkpoint, video)
                if answer["p_fake"] is None:
                    raise SystemExit(f"{given.video} got no score: {answer['reason']}")
                peaks.append(peak)
                length_s, judged_s = answer["length_s"], sum(track["judged_s"] for track in answer["tracks"])
                print(
                    f"| {checkpoint} | {length_s / 60:.1f} | {answer['frames']} | {judged_s / length_s:.0%} "
                    f"| {start_up_s:.1f} | {length_s / (seconds - start_up_s):.2f} | {peak:.0f} "
                    f"| {peak / peaks[0]:.2f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
