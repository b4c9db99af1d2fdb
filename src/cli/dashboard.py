"""`tellframe dashboard`."""

import argparse
import os

from tellframe.datamodules.errors import TellframeError
from tellframe.engine.wandb.dashboard import workspace


def main() -> None:
    """Save the view on W&B's server, unless WANDB_MODE forbids sending."""
    parser = argparse.ArgumentParser(
        prog="tellframe dashboard",
        description="Create the dashboard as a saved view in a W&B project. Run `wandb login` first.",
    )
    parser.add_argument("--entity", required=True, help="your W&B user or team")
    parser.add_argument("--project", default="tellframe", help="as in wandb.project (default: %(default)s)")
    parser.add_argument("--name", default="tellframe", help="of the view (default: %(default)s)")
    options = parser.parse_args()
    from tellframe.engine.wandb.logger import allowed_mode  # late, so that --help does not wait for torch

    if allowed_mode() != "online":
        mode = os.environ["WANDB_MODE"]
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
