"""The real app in a process of its own, and a detector whose answers are known."""

import http.client
import json
import subprocess
import time
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from itertools import count
from urllib.parse import quote, urlsplit

import psutil
import torch

from tellframe.analysis.calibration import Calibration
from tellframe.blueprint import blueprint_of
from tellframe.datamodules.clips.recipe import Recipe
from tellframe.datamodules.faces.settings import FaceSettings
from tellframe.inference.checkpoint import CHECKPOINT_FORMAT, TrainedOn
from tellframe.models.baselines import FrameClassifier
from tellframe.models.encoders import MesoEncoder
from tests.running import COMMAND

# An untrained network's logits are near 0. So every video is fake, and every photograph is real.
FRAMES = Calibration(1.0, -3.0, 3.0, 0.0, "val", 30, 3, 30, 9, 4, by_quality=((20, 1, 20, 5, 2), (10, 2, 10, 4, 2)))
VIDEOS = Calibration(1.0, 3.0, -3.0, 0.0, "test", 50, 5, 50, 10, 7, single_frames=FRAMES)
_numbers = count()


def write_detector(path):
    network, recipe = FrameClassifier(MesoEncoder(64)), replace(Recipe(FaceSettings(size=64)), size=64)
    card = {
        "format": CHECKPOINT_FORMAT,
        "model": blueprint_of(network),
        "calibration": asdict(VIDEOS),
        "recipe": asdict(recipe),
        "clip_length": 1,
        "trained_on": asdict(TrainedOn("a set", False, [], 9, 9, False)),
    }
    torch.save({"state_dict": network.state_dict(), "tellframe": card}, path)
    return path


def unlike_any(file):
    """Its content, with an end that decoders ignore and that makes it a new file."""
    return file.read_bytes() + b"\0\0\0\x10free%08d" % next(_numbers)


def eventually(question, within_s=120):
    end = time.monotonic() + within_s
    while not (answer := question()):
        assert time.monotonic() < end
        time.sleep(0.03)
    return answer


class App:
    def __init__(self, process, link, folder):
        self.process, self.link, self.folder, self.address = process, link, folder, urlsplit(link)
        assert self.address.port in {one.laddr.port for one in process.net_connections() if one.status == "LISTEN"}

    def send(self, method, path, body=None, **headers):
        """The status, and the body as JSON if it is that."""
        if self.address.query:
            path += ("&" if "?" in path else "?") + self.address.query
        if isinstance(body, dict):
            body, headers = json.dumps(body), headers | {"Content_Type": "application/json"}
        with closing(http.client.HTTPConnection(self.address.netloc, timeout=120)) as connection:
            connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
            response = connection.getresponse()
            is_json = response.getheader("Content-Type") == "application/json"
            return response.status, json.load(response) if is_json else response.read().decode(errors="replace")

    def add(self, name, content):
        status, case = self.send("PUT", f"/api/files/{quote(name, safe='')}", content)
        assert status == 201, case
        return case["id"]

    def case(self, case_id):
        return self.send("GET", f"/api/cases/{case_id}")[1]

    def finished(self, case_id):
        eventually(lambda: self.case(case_id)["state"] in ("done", "failed", "cancelled"))
        return self.case(case_id)

    def job_of(self, case_id, state="judging"):
        """The process that works on this case, once it has told its progress. Nothing else may be under way."""
        eventually(lambda: (case := self.case(case_id))["state"] == state and case["stage"])
        (job,) = (job for child in self.process.children() for job in child.children())
        return job

    def clear(self):
        listed = self.send("GET", "/api/cases?limit=1000")[1]
        for case in [*reversed(listed["queue"]), *listed["history"]]:
            self.send("DELETE", f"/api/cases/{case['id']}")


@contextmanager
def running_app(folder, checkpoint, *options, **popen):
    """It is killed without warning at the end."""
    arguments = [COMMAND, "serve", "--port", "0", "--folder", folder, "--checkpoint", checkpoint, *options]
    with psutil.Popen(arguments, stdout=subprocess.PIPE, text=True, **popen) as process:
        try:
            yield App(process, process.stdout.readline().split()[1], folder)
        finally:
            process.kill()
