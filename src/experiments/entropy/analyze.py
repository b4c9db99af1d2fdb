"""What `tellframe analyze` does: measures a data set's videos, and writes the findings and figures."""

from collections.abc import Collection
from typing import Any

from omegaconf import DictConfig
from tqdm import tqdm

from tellframe.analysis.tables import write_csv
from tellframe.datamodules.errors import DatasetError, TellframeError
from tellframe.datamodules.faces.store import sha256
from tellframe.engine.configuration import plain
from tellframe.engine.evaluation_data import data_to_test
from tellframe.engine.run_folder import RunFolder, fingerprint
from tellframe.engine.wandb.logger import WandbLog, mode_of
from tellframe.experiments.entropy.claims import CURVES, check_claims, findings_table, measure_video
from tellframe.experiments.entropy.figures import draw_correlations, draw_entropies, draw_motion
from tellframe.inference.checkpoint import load_checkpoint
from tellframe.models.finfer import FInfer


def _log_to_wandb(config: DictConfig, run: RunFolder, results: dict[str, Any]) -> None:
    """The plots hold no faces, so they need no wandb.upload."""
    logger, pictures = WandbLog(config, run), sorted(run.path.glob("*.png"))
    logger.log_metrics(results)
    for picture in pictures:
        logger.log_image(f"plots/{picture.stem}", [str(picture)])
    logger.finalize("success")


def analyze(config: DictConfig, typed: Collection[str] = ()) -> dict[str, Any]:
    """Returns what metrics.json holds."""
    asked, logging_on = plain(config), mode_of(config) != "disabled"
    if not (isinstance(asked["gaps"], list) and all(type(n) is int and n > 0 for n in (*asked["gaps"], config.gap))):
        raise TellframeError("gap must be a number of frames above 0, and gaps a list of them, such as [1,5,20].")
    if len({*config.gaps, config.gap}) < 2:
        raise TellframeError("gaps must hold a gap other than gap itself, or there is no curve to draw.")
    if type(config.span) is not int or config.span < 2:
        raise TellframeError(f"span must be a number of frames from 2 up, not {config.span!r}.")
    checkpoint = load_checkpoint(config.checkpoint) if config.checkpoint else None
    if checkpoint and not isinstance(checkpoint.network, FInfer):
        raise TellframeError("Figs. 4 and 5 need an FInfer or ADA-FInfer checkpoint. Without one, the rest is drawn.")
    data = data_to_test(config, checkpoint, typed)
    videos = [video for video in data.splits["test"] if video.present]
    run = RunFolder(
        config, {"videos": fingerprint(videos), "checkpoint": sha256(checkpoint.path) if checkpoint else ""}
    )
    gaps = sorted({*config.gaps, config.gap})
    needed = max(
        gaps[-1] + 1, config.span, checkpoint.recipe.frames_covered(checkpoint.network.window) if checkpoint else 0
    )
    stored = tqdm(data.fill_store(videos, training=False), "Measuring", unit="video", delay=1)
    found = [m for v, s in zip(videos, stored, strict=True) if (m := measure_video(v, s.entry, gaps, needed, config))]
    if not found:
        raise DatasetError(f"No video shows a face for {needed} frames in a row. Lower gap, gaps and span.")

    run.write_config()
    header = ("video", "label", "group", "method", "gap", "first", "second", *CURVES.values(), "temporal_adaptive")
    rows = (
        (
            m.video.name,
            m.video.label,
            m.video.group,
            m.video.method,
            gap,
            *p,
            p.mutual,
            p.conditional,
            *m.temporal.values(),
        )
        for m in found
        for gap, p in m.pairs.items()
    )
    write_csv(run.path / "entropies.csv", (*header, "temporal_random"), rows)
    draw_entropies(found, gaps, config, run.path)
    draw_motion(found, config, run.path)
    if checkpoint:
        draw_correlations(found, checkpoint, config, run.path)
    findings = check_claims(found, gaps, config)
    fakes = sum(m.video.label for m in found)
    report = f"{len(found) - fakes} real and {fakes} fake videos of {data.title}, at a gap of {config.gap} frames. "
    report += f"{len(videos) - len(found)} more show no face for {needed} frames in a row.\n\n"
    report += findings_table(findings)
    (run.path / "findings.md").write_text(report, encoding="utf-8")
    results: dict[str, Any] = {"videos": len(found), "fake_videos": fakes, "left_out": len(videos) - len(found)}
    for claim, finding in findings.items():
        results |= {f"{claim}/{name}": value for name, value in finding._asdict().items()} if finding else {}
    run.write_metrics(results)
    if logging_on:
        _log_to_wandb(config, run, results)
    print(f"{report}\nResults are in {run.path}")
    return results
