"""What a generated person looks like. Lengths are in face heights, and colours are RGB."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

Colour = tuple[float, ...]

_SKINS = [(250, 216, 194), (238, 194, 162), (218, 166, 126), (184, 130, 92), (146, 98, 68)]
_HAIRS = [(34, 28, 30), (58, 40, 32), (96, 62, 40), (140, 72, 40), (186, 144, 84), (150, 148, 150)]
_IRISES = [(70, 42, 26), (98, 62, 34), (62, 92, 64), (62, 96, 132)]
_SHIRTS = [(52, 92, 140), (172, 72, 66), (62, 122, 102), (208, 160, 70), (104, 84, 142), (66, 72, 84)]


@dataclass(frozen=True)
class Features:
    """The inner face, which is what a swap replaces."""

    texture_seed: int
    iris: Colour
    eye_x: float
    eye_width: float
    eye_height: float
    brow_y: float
    brow_weight: float
    nose_y: float
    nose_width: float
    mouth_width: float
    lip: float
    smile: float


@dataclass(frozen=True)
class Look:
    """One person's head, hair, clothes and lighting."""

    skin: Colour
    hair: Colour
    shirt: Colour
    width: float  # half of the face, at the cheeks
    jaw: float
    hair_length: float
    hair_volume: float
    parting: float
    light: float  # -1 from the left, 1 from the right
    features: Features

    def wearing(self, donor: Self) -> Self:
        """This head with the donor's inner face, its colour corrected nearly but not quite."""
        skin = np.add(self.skin, np.clip(0.2 * np.subtract(donor.skin, self.skin), -9, 9))
        return replace(self, skin=tuple(skin), features=donor.features)


def random_look(rng: np.random.Generator) -> Look:
    """A plausible person, whose hair stands out from their skin."""
    between = rng.uniform
    tone = between(0, len(_SKINS) - 1)
    skin = [np.interp(tone, range(len(_SKINS)), channel) for channel in np.transpose(_SKINS)]
    # Fair hair on dark skin would leave the face without an outline.
    hairs = _HAIRS if tone < 2 else _HAIRS[:3]
    return Look(
        skin=tuple(skin + between(-4, 4, 3)),
        hair=tuple(rng.choice(hairs) * between(0.9, 1.1)),
        shirt=tuple(rng.choice(_SHIRTS) + between(-15, 15, 3)),
        width=between(0.365, 0.405),
        jaw=between(0.74, 0.9),
        hair_length=between(0.4, 0.85) if rng.random() < 0.5 else 0.0,
        hair_volume=between(0.04, 0.1),
        parting=rng.choice([-1, 1]) * between(0.04, 0.22),
        light=between(-1, 1),
        features=Features(
            texture_seed=int(rng.integers(2**32)),
            iris=tuple(rng.choice(_IRISES) * between(0.8, 1.1)),
            eye_x=between(0.155, 0.178),
            eye_width=between(0.072, 0.084),
            eye_height=between(0.032, 0.042),
            brow_y=between(-0.185, -0.16),
            brow_weight=between(0.02, 0.036),
            nose_y=between(0.115, 0.145),
            nose_width=between(0.062, 0.082),
            mouth_width=between(0.12, 0.15),
            lip=between(0.022, 0.034),
            smile=between(0.012, 0.03),
        ),
    )
