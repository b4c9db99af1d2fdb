"""Real jobs on a private one-node SLURM. Skipped, with the reason, where .ci/slurm cannot start one."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.jobs import saved, typed, wait_for
from tests.running import COMMAND
from tests.wandb_files import read_runs

CHECKOUT = Path(__file__).parents[2]
TWO = "trainer=ddp", "trainer.accelerator=cpu", "trainer.devices=2", "test=false", "trainer.enable_progress_bar=true"
EPOCHS = 2


def held(marker):
    """Settings for a job on two ranks that waits after its first epoch, until it is interrupted."""
    hold = "+callbacks.hold._target_=tests.engine.holding.HoldOnce", f"+callbacks.hold.marker={marker}"
    return *TWO, f"trainer.max_epochs={EPOCHS}", *hold


@pytest.fixture(scope="module")
def slurm():
    """Runs a command against that cluster, and never against one that the machine belongs to."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # short, because it holds a socket
        variables = {name: value for name, value in os.environ.items() if not name.startswith(("SLURM_", "SBATCH_"))}
        variables |= {"SLURM_CONF": f"{folder}/slurm.conf", "WANDB_DATA_DIR": folder, "PYTHONPATH": str(CHECKOUT)}
        variables["PATH"] = f"{Path(COMMAND).parent}:{variables['PATH']}"

        def run(*words):
            done = subprocess.run(words, env=variables, cwd=folder, capture_output=True, text=True, timeout=900)
            assert done.returncode == 0, done.stderr
            return done.stdout.strip()

        try:
            run(CHECKOUT / ".ci" / "slurm", "start", folder)
        except AssertionError as error:
            pytest.skip(str(error).splitlines()[0])
        run.variables = variables
        yield run
        run(CHECKOUT / ".ci" / "slurm", "stop", folder)


def state(slurm, job):
    time.sleep(0.5)  # it is asked in loops, and each call is a process
    return dict(word.split("=", 1) for word in slurm("scontrol", "show", "job", job).split() if "=" in word)


def hurry(slurm, job):
    """SLURM holds a requeued job back for two minutes."""
    wait_for(lambda: state(slurm, job)["JobState"] not in ("RUNNING", "COMPLETING"))
    assert state(slurm, job)["Restarts"] == "1"
    slurm("scontrol", "update", f"JobId={job}", "StartTime=now+2")


def test_a_sweep_of_two_ddp_trials_survives_a_requeue(slurm, mini, tmp_path):
    launcher = "hydra/launcher=slurm", "hydra.launcher.gpus_per_node=null", "hydra.launcher.array_parallelism=1"
    settings = typed(
        mini,
        tmp_path,
        *held(tmp_path / "holding"),
        "optim.lr=0.001,0.002",
        "optim.schedule=constant",
        "wandb.mode=offline",
    )
    sweep = subprocess.Popen([COMMAND, "train", "-m", *launcher, *settings], env=slurm.variables, cwd=tmp_path)
    try:
        wait_for(lambda: (tmp_path / "holding").exists() or sweep.poll() is not None)
        (checkpoint,) = tmp_path.glob("*/checkpoints/last.ckpt")
        job = slurm("squeue", "--noheader", "--states=RUNNING", "--format=%i")
        slurm("scancel", "--signal=USR2", job)  # SLURM's warning that the job is about to lose its node
        hurry(slurm, job)
        assert sweep.wait(900) == 0
    finally:
        sweep.kill()

    requeued, trials = checkpoint.parents[1], sorted(file.parent for file in tmp_path.glob("*/metrics.json"))
    assert len(trials) == len(list(tmp_path.glob("demo-*"))) == 2
    assert {saved(trial)["optimizer_states"][0]["param_groups"][0]["lr"] for trial in trials} == {0.001, 0.002}
    assert all(saved(trial)["global_step"] == EPOCHS for trial in trials)  # on one rank there would be twice as many
    assert "Going on from epoch" in "".join(file.read_text() for file in tmp_path.glob(f".submitit/{job}/*.out"))
    starts = [folder.name.rpartition("-")[2] for folder in requeued.glob("wandb/offline-run-*")]
    assert starts == [read_runs(requeued)[-1].id] * 2
    assert {row.split()[1] for row in slurm(COMMAND, "rank", tmp_path).splitlines()[1:3]} == {"0.001", "0.002"}


def test_the_scripts_fill_a_store_by_array_and_requeue_ranks_that_srun_started(slurm, mini, tmp_path):
    submit = "sbatch", "--parsable", "--cpus-per-task=1", f"--output={tmp_path}/%j.log"
    settings = typed(mini, tmp_path / "run", f"data.cache={tmp_path / 'store'}")
    array = slurm(*submit, "--array=0-1", CHECKOUT / "cluster" / "prepare.sbatch", *settings)
    training = CHECKOUT / "cluster" / "job.sbatch", "train", *settings, *held(tmp_path / "holding")
    job = slurm(*submit, "--ntasks-per-node=2", f"--dependency=afterok:{array}", "--kill-on-invalid-dep=yes", *training)

    def ended():
        return state(slurm, job)["JobState"] not in ("PENDING", "RUNNING", "COMPLETING")

    wait_for(lambda: (tmp_path / "holding").exists() or ended())
    slurm("scancel", "--batch", "--signal=USR1", job)  # as two minutes before the time limit
    hurry(slurm, job)
    wait_for(ended)
    logs = [file.read_text() for file in tmp_path.glob("*.log")]
    assert state(slurm, job)["JobState"] == "COMPLETED", logs
    assert sum("10 videos (10 ok)" in log for log in logs) == 2
    assert (tmp_path / f"{job}.log").read_text().count("Going on from epoch") == 1
    assert saved(tmp_path / "run")["global_step"] == EPOCHS
    assert json.loads((tmp_path / "run" / "metrics.json").read_text())["val/videos"] == 4
