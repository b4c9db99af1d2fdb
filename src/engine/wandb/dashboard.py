"""A view of tellframe's runs, for the user's W&B project."""

from typing import Any

_CURVES = {
    "Training": ["train/loss", "train/lr", "val/loss", "val/video_auc", "val/frame_auc", "val/video_eer"],
    "Speed": ["speed/clips_per_s", "speed/data_wait_share", "speed/data_wait_s"],
}


def workspace(entity: str, project: str, name: str) -> Any:
    """The dashboard's panels as a W&B workspace, not yet saved."""
    import wandb_workspaces.reports.v2 as panels
    import wandb_workspaces.workspaces as ws

    from tellframe.engine.wandb.logger import STEP
    from tellframe.engine.wandb.report import CHARTS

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
        tables = [panels.WeavePanelSummaryTable(table_name=f"{split}/{name}") for name in ("breakdown", "predictions")]
        return [*bars, *charts, *tables]

    sections = [
        ws.Section(name="Training", panels=curves("Training"), is_open=True),
        ws.Section(name="Best epoch on validation", panels=results("val"), is_open=True),
        ws.Section(name="Speed", panels=curves("Speed"), is_open=True),
        ws.Section(name="Test", panels=results("test"), is_open=False),  # closed, because it must not guide choices
    ]
    return ws.Workspace(entity=entity, project=project, name=name, sections=sections)
