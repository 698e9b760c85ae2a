"""The loop's jobs in a process of their own, which is killed or runs out of disk part-way."""

import multiprocessing
import os
import resource
import signal
import sys
from pathlib import Path

import httpx
from sqlalchemy.orm import Session

from acal.campaign.learning.job import learn
from acal.campaign.learning.training import request_training
from acal.campaign.loop.passes import run_pass
from acal.campaign.workspace import Workspace
from acal.errors import AcalError

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__, "label_studio_sdk.client", "transformers"])
_EFFECTS = {effect.__code__ for effect in (Session.commit, httpx.Client.send, Path.replace)}


def start(lab, job, **trouble):
    process = _CONTEXT.Process(target=_run, args=(dict(os.environ), lab.home, job), kwargs=trouble)
    process.start()
    return process


def exit_status(lab, job, **trouble):
    process = start(lab, job, **trouble)
    process.join()
    return process.exitcode


def _run(environment, home, job, kill_in=None, after_calls=0, full_disk=False):
    os.environ.clear()
    os.environ.update(environment)
    attached = Workspace(home).project()
    if job == "train":
        request_training(attached)
    if full_disk:
        resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))
    if kill_in:
        sys.setprofile(_killer(kill_in, after_calls))
    try:
        with attached.locked():
            learn(attached) if job == "train" else run_pass(attached)
    except AcalError:
        os._exit(2)


def _killer(function, calls):
    """SIGKILL after so many commits, requests and file moves within a function, or at its end."""
    inside, left = None, calls

    def watch(frame, event, _):
        nonlocal inside, left
        if inside is None and event == "call" and frame.f_code is function.__code__:
            inside = frame
        elif inside is not None and event in ("call", "return"):
            left -= frame.f_code in _EFFECTS
            if left < 0 or frame is inside:
                os.kill(os.getpid(), signal.SIGKILL)

    return watch
