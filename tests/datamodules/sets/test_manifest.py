import csv
import io
import random

import pytest

from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.sets.manifest_rows import read_manifest
from tests.running import evaluate_quickly, read_predictions

HEADER = ["path", "label", "split", "group", "segments"]
ROWS = [
    ["real/José.mp4", "real", "train", "josé", ""],
    ["fake/a, b; c.mp4", "fake", "val", "7", "1.5-3; 10-12.25"],
    ["fake/d.mp4", "fake", "", "", ""],
]


def read(folder, text):
    (folder / "list.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_manifest(folder / "list.csv", folder)


@pytest.mark.parametrize("seed", range(40))
def test_any_way_of_saving_gives_the_same_videos(seed, tmp_path):
    rng = random.Random(seed)
    case, order = rng.choice([str.upper, str.title, str.lower]), rng.sample(range(5), 5)
    table = [[case(name) for name in HEADER], *([path, *map(case, rest)] for path, *rest in ROWS)]
    table = [[rng.choice(["", " "]) + row[place] for place in order] for row in table]
    for _ in range(rng.randrange(3)):
        table.insert(rng.randrange(5), rng.choice([[], [""] * 5]))
    style = {"delimiter": rng.choice(",;\t|"), "lineterminator": rng.choice(["\n", "\r\n", "\r"])}
    writer = csv.writer(text := io.StringIO(), quoting=rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]), **style)
    writer.writerows([*rng.choice([[], [["My videos, with path and label"]]]), *table])
    videos = read(tmp_path, rng.choice(["", "\ufeff"]) + text.getvalue())
    assert [(v.name, v.label, v.split, v.group, v.segments) for v in videos] == [
        ("real/José.mp4", 0, "train", "josé", None),
        ("fake/a, b; c.mp4", 1, "val", "7", ((1.5, 3), (10, 12.25))),
        ("fake/d.mp4", 1, None, "fake/d.mp4", None),
    ]


@pytest.mark.parametrize("cell", ["1,5-3; 62-65", "1.5 s to 3 s, 1:02-1:05", "[[62, 65], [1.5, 3]]", "1.5-3 62-65"])
def test_segments_can_be_written_in_several_ways(cell, tmp_path):
    (video,) = read(tmp_path, f'File name;label;segments\nsub\\a.mp4;1,00;"{cell}"')
    assert (video.name, video.label, video.segments) == ("sub/a.mp4", 1, ((1.5, 3), (62, 65)))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b.mp4,true", "Row 5 .* the label 'true' is not known"),
        (",fake", "Row 5 .* no path"),
        ("b.mp4,fake,tets", "Row 5 .* 'tets'"),
        ("b.mp4,fake,,3-1", "Row 5 .* start first"),
        ('b.mp4,fake,,"1-2,3-4"', "Row 5 .* segments should be"),
        ("b.mp4,real,,1-3", "Row 5 .* labelled real"),
        ("b.mp4,fake,,1-3,5-6", "Row 5 .* more cells"),
        ('b.mp4,fake,,"1-3\nc.mp4,real', "Row 5 .* never closed"),
        ("./a.mp4,fake", "Rows 4 and 5 .* different things"),
        ("José.mp4,fake", "Row 5 .* 'CSV UTF-8'"),
    ],
)
def test_a_mistake_names_its_row(row, message, tmp_path):
    with pytest.raises(DatasetError, match=message):
        read(tmp_path, f"Title\n\npath,label,split,segments\na.mp4,real\n{row}".encode("cp1252"))


def test_evaluate_gives_every_listed_video_a_row(demo_checkpoint, mini, tmp_path):
    real, fake = mini / "Celeb-real/id0_0000.mp4", mini / "Celeb-synthesis/id0_id10_0000.mp4"
    read(tmp_path, f"path,label\n{real},real\n{fake},fake\ngone.mp4,fake\n{real},real")
    evaluate_quickly(demo_checkpoint, tmp_path / "run", "data=manifest", f"data.manifest={tmp_path / 'list.csv'}")
    statuses = {name: row["status"] for name, row in read_predictions(tmp_path / "run").items()}
    assert statuses == {str(real): "ok", str(fake): "ok", "gone.mp4": "missing"}
