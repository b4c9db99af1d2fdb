import csv
import io
import random
import unicodedata

import pytest

from tellframe.datamodules.errors import DatasetError
from tellframe.datamodules.sets import manifest_rows
from tellframe.datamodules.sets.listing import read_text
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
    videos = read(tmp_path, text.getvalue().encode(("utf-8", "utf-8-sig", "utf-16", "cp1252")[seed % 4]))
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
        ("Jos\ufffd.mp4,fake", "Row 5 .* 'CSV UTF-8'"),
    ],
)
def test_a_mistake_names_its_row(row, message, tmp_path):
    with pytest.raises(DatasetError, match=message):
        read(tmp_path, f"Title\n\npath,label,split,segments\na.mp4,real\n{row}")


def test_evaluate_gives_every_listed_video_a_row(demo_checkpoint, mini, tmp_path):
    real, fake = mini / "Celeb-real/id0_0000.mp4", mini / "Celeb-synthesis/id0_id10_0000.mp4"
    read(tmp_path, f"path,label\n{real},real\n{fake},fake\ngone.mp4,fake\n{real},real")
    evaluate_quickly(demo_checkpoint, tmp_path / "run", "data=manifest", f"data.manifest={tmp_path / 'list.csv'}")
    statuses = {name: row["status"] for name, row in read_predictions(tmp_path / "run").items()}
    assert statuses == {str(real): "ok", str(fake): "ok", "gone.mp4": "missing"}


def test_windows_letters_stay_apart_and_no_utf_8_is_taken_for_them(tmp_path):
    videos = read(tmp_path, "path,label,group\na,real,Müller\nb,real,Möller".encode("cp1252"))
    assert [video.group for video in videos] == ["müller", "möller"]
    rng, file = random.Random(0), tmp_path / "text"
    for _ in range(200):
        text = "".join(rng.choices(rng.sample('aX_9#"=,\té€©中گ😀\u200c\u0301Ж', 4), k=rng.choice([3, 3000])))
        file.write_text(text, "utf-8")
        assert read_text(file) == text


def test_other_headings_are_read_and_unknown_ones_are_named_and_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(manifest_rows.log, "warning", (said := []).append)
    (video,) = read(tmp_path, "path,label,Set,source,notes,gruop,,\na.mp4,real,val,Anna,x,y,z")
    assert (video.split, video.group) == ("val", "anna")
    assert "'Set' is read as split; 'source' is read as group; only metrics" in said[0]
    assert "by 'notes', 'gruop', 'column 7'." in said[0]
    assert video.columns == {"notes": "x", "gruop": "y"}


@pytest.mark.parametrize(("typed", "stored"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_accents_match_however_they_are_stored(typed, stored, tmp_path):
    (file := tmp_path / unicodedata.normalize(stored, "été/José.mp4")).parent.mkdir()
    file.touch()
    rows = unicodedata.normalize(typed, "path,label,group,original\nété/José.mp4,real,José,\n")
    real, fake = read(tmp_path, rows + unicodedata.normalize(typed, "à/b.mp4,fake,José,été/José.mp4"))
    assert (real.path, real.present, fake.original, fake.present) == (file, True, file, False)
    assert real.group == fake.group == "josé"


@pytest.mark.parametrize(
    "table",
    [
        "path,label,segments,group\na,fake,0-0.5,1-1.5\nb,real,,",
        "path,label,segments,method\na,fake,0-1,5\nb,fake,,dfl",
        "path,label,segments,notes\na,fake,0-1,5; 2-3,",
        "path;label;segments;group\na;fake;0-0,5; 1-1,5\nb;real;;7",
    ],
)
def test_segments_that_spill_into_the_next_column_are_refused(table, tmp_path):
    with pytest.raises(DatasetError, match=r"Row 2 .* rest of the segments"):
        read(tmp_path, table)


def test_numbered_groups_may_follow_segments(tmp_path):
    fake, _ = read(tmp_path, "path,label,segments,group\na,fake,0-1,5\nb,real,,5")
    assert (fake.segments, fake.group) == (((0, 1),), "5")


def test_a_table_copied_from_a_web_page_keeps_its_groups(tmp_path):
    videos = read(tmp_path, "```csv\npath,label,group\na,real,Anna Berg\nb,fake,anna\xa0Berg\n```")
    assert [video.group for video in videos] == ["anna berg"] * 2


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32"])
def test_wide_text_is_read_with_or_without_its_mark(encoding, tmp_path):
    (video,) = read(tmp_path, "path,label,group\r\na.mp4,fake,Müller\r\n".encode(encoding))
    assert (video.name, video.label, video.group) == ("a.mp4", 1, "müller")
