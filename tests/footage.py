"""Generated footage on which the demo checkpoint may give a verdict."""

import numpy as np

from tellframe.datamodules.sets.drawn.actor import Actor
from tellframe.datamodules.sets.drawn.dataset import write_generated
from tellframe.datamodules.sets.drawn.filming import add_noise, background, film, forge, paste


def drawn(path, images):
    images = list(images)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_generated(path, images, images[0].shape[1], images[0].shape[0])
    return path


def talking(seed, frames, **options):
    return [rgb for rgb, _ in film(seed, frames, **options)]


def pair_with_the_smaller_forged(frames):
    rng, wall, large, small, donor = np.random.default_rng(0), background(0, 420, 216), Actor(30), Actor(31), Actor(71)
    for index in range(frames):
        canvas = wall.copy()
        paste(canvas, large, index / 30, (110, 102), 125)
        paste(canvas, small, index / 30, (315, 102), 100)
        add_noise(canvas, rng)
        forge(canvas, small, donor, index / 30, (315, 102), 100)
        yield canvas
