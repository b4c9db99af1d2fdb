"""The autoencoder's forgeries, made ahead."""

import torch

from tellframe.datamodules.clips import rebuilds
from tellframe.datamodules.sets.celebdf import CelebDF


def test_rebuilt_clips_are_made_once_keep_the_colours_and_survive_damage(mini, tmp_path, monkeypatch):
    def first_batch():
        options = {"self_blend": 1, "forgeries": {"rebuilt_frame": 1}, "rebuilt_clips": 2}
        data = CelebDF(mini, faces={"size": 64}, size=64, clip_length=1, batch_size=8, **options)
        data.setup("fit")
        return data, next(iter(data.train_dataloader()))

    data, batch = first_batch()
    difference = batch.frames[1::2].float() - batch.frames[::2]
    assert 1 < difference.abs().mean() < 20 and difference.mean(dim=(-2, -1)).abs().max() < 2
    assert batch.maps[1::2].min() > 0.99 and not batch.maps[::2].any()

    with monkeypatch.context() as patch:
        patch.setattr(rebuilds, "rebuild", None)
        assert torch.equal(first_batch()[1].frames, batch.frames)
    for excerpt in data.clips._rebuilt:
        data.clips.forger.rebuilds._file(excerpt).write_bytes(b"")
    assert (first_batch()[1].frames.float() - batch.frames).abs().mean() < 0.5
