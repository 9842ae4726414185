"""Runs a sweep's jobs through one of Hydra's launchers: in turn, with joblib or with submitit."""

from dataclasses import dataclass, replace
from pathlib import Path

import joblib
from hydra._internal.callbacks import Callbacks
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from lagwise.api.defaults_list import hydra_faults
from lagwise.api.terminal import Terminal
from lagwise.api.tuning import execute
from lagwise.cli.compose import Request
from lagwise.cli.sweep_job import SweepJob
from lagwise.core.errors import LagwiseError, describe
from lagwise.core.settings import Settings, TrackingSettings
from lagwise.search.memory import free_memory


@dataclass(frozen=True)
class _Task:
    """What a launcher calls, perhaps on another machine. It returns the job's fault, if any."""

    jobs: list[SweepJob]
    folder: Path
    at_once: int

    def __call__(self, config: DictConfig) -> str | None:
        job = self.jobs[config.job]
        assert job.settings
        terminal = Terminal()
        terminal.say(f"\nJob {config.job + 1} of {len(self.jobs)}: {job.label}", "bold")
        try:
            # The output of jobs that run side by side would be interleaved.
            with Terminal(verbose=self.at_once == 1) as shown:
                execute(share_machine(job.settings, self.at_once), self.folder / job.name, shown)
        except (Exception, SystemExit) as error:  # a user's estimator may do anything
            terminal.say(f"{job.label} failed.", "red")
            return describe(error)
        return None


def launch(jobs: list[SweepJob], folder: Path, request: Request) -> list[SweepJob]:
    """Return the jobs, each with its fault if it had one."""
    ready = [_untracked(job) for job in jobs if job.settings]
    path = QuotedString(str(folder.absolute()).replace("${", r"\${"), Quote.single)
    config = request.hydra(f"hydra.sweep.dir={path.with_quotes()}")
    if not config.hydra.sweeper._target_.endswith(".BasicSweeper"):
        raise LagwiseError("A sweep runs every combination. Leave hydra/sweeper out, and search.")
    task = _Task(ready, folder.absolute(), jobs_at_once(config.hydra.launcher, len(ready)))
    context = HydraContext(config_loader=request.loader, callbacks=Callbacks(config))
    with hydra_faults():
        launcher = Plugins.instance().instantiate_launcher(context, task, config)
    try:
        returns = launcher.launch([[f"+job={index}"] for index in range(len(ready))], 0)
        errors = [result.return_value for result in returns]
    except Exception as error:  # a job was killed, or the scheduler refused it
        from lagwise.store import RunFolder

        cause = f"The launcher stopped. {describe(error)}"
        errors = [None if RunFolder(folder / job.name).finished else cause for job in ready]
    faults = {job.name: error for job, error in zip(ready, errors, strict=True)}
    return [replace(job, error=faults.get(job.name, job.error)) for job in jobs]


def jobs_at_once(launcher: DictConfig, jobs: int) -> int:
    """How many jobs will share this machine."""
    kind = launcher._target_.rpartition(".")[2]
    if kind == "JoblibLauncher":
        return min(jobs, joblib.effective_n_jobs(launcher.n_jobs))
    return jobs if kind == "LocalLauncher" else 1


def share_machine(settings: Settings, at_once: int) -> Settings:
    """Give a job its share of the cores and memory, unless the user chose."""
    if at_once == 1:
        return settings
    workers = settings.workers or max(1, joblib.cpu_count() // at_once)
    memory_gb = settings.memory_gb or free_memory() / 2**30 / at_once
    return settings.model_copy(update={"workers": workers, "memory_gb": memory_gb})


def _untracked(job: SweepJob) -> SweepJob:
    """A launcher may save its jobs to files, so it is not given the store's password."""
    assert job.settings
    return replace(job, settings=job.settings.model_copy(update={"tracking": TrackingSettings()}))
