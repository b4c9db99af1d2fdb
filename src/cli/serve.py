"""`tellframe serve`: the local app."""

import argparse
import os
import signal
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

from tellframe.cli.lab_options import add_address
from tellframe.datamodules.errors import TellframeError


def _positive(text: str) -> float:
    if not 0 < (number := float(text)) < 1e12:
        raise argparse.ArgumentTypeError(f"{text} is not a number above 0")
    return number


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tellframe serve", description="Check videos and photographs in your browser. They stay on this machine."
    )
    add_address(parser, port=8370)
    parser.add_argument("--no-browser", action="store_true", help="only print the link")
    parser.add_argument(
        "--checkpoint", metavar="FILE", default="shipped", help="your own detector, from `tellframe train`"
    )
    parser.add_argument("--folder", metavar="DIR", type=Path, help="holds the history (default: your user data folder)")
    for name, metavar, default, summary in (
        ("--max-mb", "MB", 4000, "the largest file that is taken"),
        ("--max-queue", "N", 500, "the most files that may wait for a verdict"),
        ("--patience", "SECONDS", 120, "a file is given up after this long without progress"),
    ):
        parser.add_argument(name, metavar=metavar, type=_positive, default=default, help=f"{summary} ({default})")
    return parser


def main() -> None:
    """Serve until Ctrl+C."""
    options = _parser().parse_args()
    # --help must not wait for these.
    import filelock
    import platformdirs

    from tellframe.app.history import History
    from tellframe.app.queue import Queue
    from tellframe.app.routes import Limits, make_app
    from tellframe.app.worker import Worker
    from tellframe.explain.provenance import check_trust_list
    from tellframe.web import listening, server

    check_trust_list()
    folder = (options.folder or platformdirs.user_data_path("tellframe") / "app").expanduser().absolute()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    limits = Limits(round(options.max_mb * 1e6), max(round(options.max_queue), 1))
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(ending, lambda number, _: sys.exit(128 + number))
    with ExitStack() as stack:
        try:
            stack.enter_context(filelock.FileLock(folder / "history.lock", blocking=False))
        except filelock.Timeout:
            raise TellframeError(
                f"The app is running already, with its history in {folder}. Open the link that it printed, or give "
                "this one another --folder."
            ) from None
        history = History(folder)
        shipped = " The first start downloads its encoder." * (options.checkpoint == "shipped")
        print(f"Loading the detector.{shipped}\nThe history is in {folder}", file=sys.stderr, flush=True)
        if not sys.stderr.isatty():
            os.environ.setdefault("TQDM_POSITION", "-1")  # the hub then shows its download in a log too
        worker = stack.enter_context(closing(Worker(options.checkpoint, options.patience)))
        queue = stack.enter_context(closing(Queue(history, worker)))
        tempfile.tempdir = str(folder)  # for uploads on their way in: the system's folder may be held in memory
        token = server.link_token(history.secret, options.host, options.token)
        app = make_app(queue, worker.detector, limits, token)
        listener = listening.listen(app, options.host, options.port, max(limits.max_bytes, server.MAX_POST_BYTES))
        listening.run(listener, options.host, token, browser=not options.no_browser)
