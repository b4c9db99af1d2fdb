"""A study's settings, which example.yaml explains, and the trials that they give each participant."""

import math
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field, model_validator

from tellframe.datamodules.errors import TellframeError
from tellframe.lab.briefing import Briefing
from tellframe.lab.database import Database

Condition = Literal["unaided", "badge", "caricature"]


class Design(Briefing):
    """A study file: what participants read, and how their trials are made."""

    title: str = "Real or fake?"
    seed: int = Field(0, ge=0)
    task: Literal["single", "pairs"] = "single"
    split: Literal["train", "val", "test", "all"] = "test"
    videos_per_class: int = Field(50, ge=1, le=100_000)
    per_person: int | None = Field(None, ge=1)
    one_per_source: bool = True
    conditions: list[Condition] = Field(["unaided"], min_length=1)
    assignment: Literal["within", "between"] = "within"
    aid_on: Literal["flagged", "fakes"] = "flagged"
    checkpoint: Path | None = None
    alpha: float = Field(10, ge=1, le=20)
    durations_ms: list[Annotated[int, Field(ge=100, le=60_000)]] = Field([300, 500, 1000, 3000, 5000], min_length=1)
    countdown_s: int = Field(3, ge=0, le=60)
    blocks: int = Field(5, ge=1)
    attention_checks: bool = True
    engagement_probes: bool = True
    size: int = Field(300, ge=128, le=1024, multiple_of=2)
    fps: int = Field(30, ge=1, le=120)

    @property
    def needs_detector(self) -> bool:
        """Whether any aid depends on a checkpoint's verdicts or maps."""
        return "caricature" in self.conditions or ("badge" in self.conditions and self.aid_on == "flagged")

    @property
    def each(self) -> int:
        """How many videos of each class one participant judges."""
        return self.per_person or self.videos_per_class

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(len(set(values)) < len(values) for values in (self.conditions, self.durations_ms)):
            raise ValueError("conditions and durations_ms must not repeat a value")
        if self.task == "pairs" and self.conditions != ["unaided"]:
            raise ValueError("pairs rate the videos themselves, so conditions must be [unaided]")
        if self.needs_detector and not self.checkpoint:
            raise ValueError("caricatures, and badges with aid_on: flagged, need a checkpoint")
        if not self.blocks <= self.each <= self.videos_per_class:
            raise ValueError("per_person must be from blocks to videos_per_class")
        return self

    @classmethod
    def read(cls, path: Path) -> Self:
        """From a YAML file, with `checkpoint` taken relative to it."""
        design = super().read(path)
        design.checkpoint = design.checkpoint and path.parent / design.checkpoint.expanduser()
        return design


class Stimulus(BaseModel):
    """A video, and the names of the clips made from it."""

    video: str
    label: int
    kind: Literal["test", "check", "probe"] = "test"
    flagged: bool = False  # whether the aids are applied to it
    files: dict[str, str]  # by condition


class Study(BaseModel):
    """All that `prepare` fixes. The database holds it as JSON."""

    design: Design
    stimuli: list[Stimulus]
    generated: bool  # whether the faces are drawn ones

    @classmethod
    def load(cls, database: Database) -> Self:
        """The study that was last prepared to the end in this folder."""
        if not (rows := database.run("SELECT json FROM study")):
            raise TellframeError(f"{database.folder} holds no finished study. Run `tellframe study prepare`.")
        return cls.model_validate_json(rows[0][0])

    def of(self, kind: str, label: int) -> list[Stimulus]:
        """The reals (0) or fakes (1) of one kind, in their seeded order."""
        return [stimulus for stimulus in self.stimuli if (stimulus.kind, stimulus.label) == (kind, label)]


class Trial(NamedTuple):
    """One video, or a pair, and the right answer to it."""

    shown: list[Stimulus]  # from left to right
    condition: str
    duration_ms: int
    expected: str


def _tests(study: Study, number: int, rng: np.random.Generator) -> list[Trial]:
    """A Latin square: successive participants move each video through every condition and duration."""
    design, conditions, durations = study.design, study.design.conditions, study.design.durations_ms
    round_number, share = divmod(number, math.ceil(design.videos_per_class / design.each))
    places, turn = (share * design.each + np.arange(design.each)) % design.videos_per_class, round_number + share
    reals, fakes = ([pool[place] for place in places] for pool in (study.of("test", 0), study.of("test", 1)))
    partners, sides = rng.permutation(design.each), rng.permutation(design.each) + number
    trials = []
    for i in range(design.each):
        # Between participants, a whole lap of the conditions lies between one video and the next.
        cell = turn + i * (len(conditions) if design.assignment == "between" else 1)
        setting = conditions[cell % len(conditions)], durations[cell // len(conditions) % len(durations)]
        if design.task == "single":
            trials += [Trial([reals[i]], *setting, "real"), Trial([fakes[i]], *setting, "fake")]
        else:
            pair = [fakes[i], reals[partners[i]]]
            trials.append(Trial(pair, *setting, "left") if sides[i] % 2 else Trial(pair[::-1], *setting, "right"))
    return trials


def plan(study: Study, number: int) -> list[list[Trial]]:
    """The blocks of the `number`-th participant. They depend on nothing else but the seed."""
    design, rng = study.design, np.random.default_rng([study.design.seed, number])
    tests = _tests(study, number, rng)
    blocks = [[tests[i] for i in part] for part in np.array_split(rng.permutation(len(tests)), design.blocks)]
    for stimuli, expected in ((study.of("check", 0), "real"), (study.of("probe", 1), "fake")):
        for block, stimulus in zip(blocks, stimuli, strict=False):  # there are none where they are turned off
            block.insert(rng.integers(len(block) + 1), Trial([stimulus], "unaided", max(design.durations_ms), expected))
    return blocks
