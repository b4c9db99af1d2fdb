"""Exports the painted clips as files for `data.annotations`, and reports how well their painters agree."""

import json
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from tellframe.datamodules.clips.maps import annotation_file, save_annotation
from tellframe.datamodules.errors import TellframeError
from tellframe.keeping import save_folder
from tellframe.lab.database import Database
from tellframe.lab.paint import Stroke, agreement, attention_maps
from tellframe.lab.people import decliners
from tellframe.lab.progress import painted_clips
from tellframe.lab.schema import FINISHED
from tellframe.lab.tables import as_text, write_tables


def _export_clip(database: Database, name: str, people: Collection[str], out: Path) -> dict[str, float]:
    """Writes the file if these people have paint on the clip, and returns the agreement of each who has."""
    painters = defaultdict(list)
    query = "SELECT person, frame, brush, points FROM strokes WHERE clip = ? AND NOT undone ORDER BY rowid"
    for person, frame, brush, points in database.run(query, name):
        if person in people:
            painters[person].append(Stroke(frame, brush, np.array(json.loads(points))))
    if not painters:
        return {}
    (clip,) = database.run("SELECT * FROM clips WHERE id = ?", name)
    found = attention_maps(list(painters.values()), clip["length"])
    frames, matrices = (np.array(json.loads(clip[column]))[found.frames] for column in ("frames", "matrices"))
    (file := annotation_file(out, clip["video"])).parent.mkdir(parents=True, exist_ok=True)
    save_annotation(file, frames, matrices, found.maps, found.weights)
    return dict(zip(painters, agreement(found.outlines), strict=True))


def _summary(work: pd.DataFrame, by: str, painted: str) -> pd.DataFrame:
    counts = {painted: ("painted", "sum"), "saw_nothing": ("nothing", "sum"), "agreement": ("agreement", "mean")}
    return (
        work.assign(painted=work.strokes > 0, nothing=work.state == "nothing").groupby(by).agg(**counts).reset_index()
    )


def export(database: Database, out: Path, without: Collection[str] = (), finished_only: bool = False) -> Path:
    """Write a file for each painted video, listed or not, and return the folder: `out`, unless that holds other maps.

    `without` are stored IDs to leave out, beside those who declined consent. `finished_only` leaves out the paint on
    clips that are not marked as done.
    """
    work = painted_clips(database).assign(agreement=np.nan)
    if (declined := work.person.isin(decliners(database))).any():
        print(f"Left out, since they declined consent: {', '.join(map(repr, work.person[declined].unique()))}")
    work = work[~declined & ~work.person.isin(without) & (work.state.isin(FINISHED) | (not finished_only))]
    if not work.strokes.any():
        raise TellframeError(f"{database.folder} has no paint to export. See `tellframe annotate progress`.")

    def write(folder: Path) -> None:
        for clip, rows in tqdm(work.groupby("clip"), "Writing maps", delay=1):
            scores = _export_clip(database, clip, set(rows.person), folder)
            work.loc[rows.index, "agreement"] = [scores.get(person, np.nan) for person in rows.person]
        write_tables(folder, agreement=_summary(work, "video", "painters"))  # with no IDs, since maps get shared

    saved, videos = save_folder(out, write), _summary(work, "video", "painters")
    print(as_text(_summary(work, "person", "clips")))
    if shared := videos.agreement.count():
        print(f"Painters agree at {videos.agreement.mean():.2f} (correlation with the others), over {shared} clips.")
    else:
        print("No clip has two painters, so there is no agreement to measure.")
    if saved.resolve() != out.resolve():
        print(f"{out} holds other results, and stays as it is.")
    print(f"Wrote maps for {(videos.painters > 0).sum()} videos, and agreement.csv, to {saved}")
    return saved
