"""The shipped detector's verdicts on FairFace's held-out photographs and on forgeries of them.

    python -m benchmarks.model_card OPEN_FACES [SETTING...]

Each photograph is judged as it is and forged, once clean and once worn as in training. The forgeries are of every
kind, whether or not the detector was trained on it.
"""

import csv
import sys
from collections import defaultdict
from pathlib import Path

import torch
from scipy.stats import binomtest
from torch.utils.data import DataLoader

from tellframe.datamodules.clips.forging import Forger, StandIns
from tellframe.datamodules.clips.reading import ScoringChunks
from tellframe.datamodules.clips.rebuilds import Rebuilds
from tellframe.datamodules.faces.pool import available_cores
from tellframe.engine.configuration import build, compose
from tellframe.inference.checkpoint import load_checkpoint


def _share(hits: list[bool]) -> str:
    if not hits:
        return "-"
    low, high = binomtest(sum(hits), len(hits)).proportion_ci()
    return f"{100 * sum(hits) / len(hits):.1f}% ({100 * low:.1f}-{100 * high:.1f})"


@torch.inference_mode()
def main(root: Path, settings: list[str]) -> None:
    """Prints the table."""
    checkpoint = load_checkpoint(device="auto")
    data = build(compose("train", ["experiment=shipped_large", f"data.root={root}", *settings]), "data")
    data.setup("test")
    with (root / "fairface" / "fairface_label_val.csv").open(encoding="utf-8-sig") as file:
        people = {f"fairface/{row['file']}": row for row in csv.DictReader(file)}
    reals = [source for source in data.sources["test"] if source.spans]
    forger = Forger(reals, data.forgeries, Rebuilds(data.store, data.device))
    sources = reals + forger.stand_ins(1)
    workers = {"num_workers": available_cores(), "multiprocessing_context": "fork"}

    logits: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for quality, degrade in (("clean", 0), ("worn", data.augmenter.degrade)):
        chunks = ScoringChunks(sources, range(len(sources)), read=StandIns(forger, degrade))
        highest: dict[int, float] = {}  # a photograph may show several faces
        for chunk in DataLoader(chunks, batch_size=None, **workers):
            logit = float(checkpoint.network.encode(checkpoint.view(chunk.clip.frames[0])).max())
            highest[chunk.video] = max(logit, highest.get(chunk.video, logit))
        for number, logit in highest.items():
            video = sources[number].video
            person = people[video.group]
            rows = [f"Quality: {quality}", f"Forgery: {video.method}, {quality}" * video.label]
            rows += [f"People: {person[column]}" for column in ("race", "gender") if degrade]
            for row in filter(None, rows):
                logits[row][video.label].append(logit)

    low, high = checkpoint.calibration.band()
    print(f"A face was found in {len(reals)} of {len(data.sources['test'])} photographs.")
    print("| | Reals | called fake | Forgeries | called fake | called real |\n|---|---|---|---|---|---|")
    for row, (real, fake) in sorted(logits.items()):
        shares = (_share([x > high for x in real]), len(fake), _share([x > high for x in fake]))
        print("", row, len(real) or "-", *shares, _share([x <= low for x in fake]), "", sep=" | ")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
