"""`tellframe dashboard`: creates a view of tellframe's runs in the user's W&B project."""

import argparse
import os
from typing import Any

from tellframe.datamodules.errors import TellframeError

_CURVES = {
    "Training": ["train/loss", "train/lr", "val/loss", "val/video_auc", "val/frame_auc", "val/video_eer"],
    "Speed": ["speed/clips_per_s", "speed/data_wait_share", "speed/data_wait_s"],
}


def workspace(entity: str, project: str, name: str) -> Any:
    import wandb_workspaces.reports.v2 as panels
    import wandb_workspaces.workspaces as ws

    from tellframe.wandb_log import STEP
    from tellframe.wandb_report import CHARTS

    def curves(section: str) -> list[Any]:
        return [panels.LinePlot(title=key, x=STEP, y=[key]) for key in _CURVES[section]]

    def results(split: str) -> list[Any]:
        bars = [panels.BarPlot(title=key, metrics=[key]) for key in (f"{split}/video_auc", f"{split}/frame_auc")]
        charts = [
            panels.CustomChart(
                query={"summaryTable": {"tableKey": f"{split}/{key}_table"}},
                chart_name="wandb/line/v0",
                chart_fields={"x": x, "y": y} | ({"stroke": stroke} if stroke else {}),
                chart_strings={"title": title},
            )
            for key, (x, y, stroke, title) in CHARTS.items()
        ]
        return [*bars, *charts, panels.WeavePanelSummaryTable(table_name=f"{split}/predictions")]

    sections = [
        ws.Section(name="Training", panels=curves("Training"), is_open=True),
        ws.Section(name="Best epoch on validation", panels=results("val"), is_open=True),
        ws.Section(name="Speed", panels=curves("Speed"), is_open=True),
        ws.Section(name="Test", panels=results("test"), is_open=False),  # closed, because it must not guide choices
    ]
    return ws.Workspace(entity=entity, project=project, name=name, sections=sections)


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="tellframe dashboard",
        description="Create the dashboard as a saved view in a W&B project. Run `wandb login` first.",
    )
    parser.add_argument("--entity", required=True, help="your W&B user or team")
    parser.add_argument("--project", default="tellframe", help="as in wandb.project (default: %(default)s)")
    parser.add_argument("--name", default="tellframe", help="of the view (default: %(default)s)")
    options = parser.parse_args()
    if (mode := os.environ.get("WANDB_MODE")) in ("offline", "disabled"):
        raise TellframeError(f"The dashboard is created on W&B's server, and WANDB_MODE is {mode}. Unset it.")
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    view = workspace(options.entity, options.project, options.name)
    try:
        view.save()
    except Exception as error:  # the client raises many kinds, from several libraries
        raise TellframeError(
            f"W&B did not save the dashboard: {error}\nCheck `wandb login`, and that the project "
            f"{options.entity}/{options.project} exists: the first run with wandb.mode=online creates it."
        ) from None
    print(view.url)


if __name__ == "__main__":
    main()
