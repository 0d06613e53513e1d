"""Running programs: to their end against the clock, or in the background."""

import contextlib
import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

SECONDS_TO_START = 60


class BenchError(Exception):
    """The benchmark cannot go on, or a result cannot be trusted."""


@dataclass(frozen=True)
class Finished:
    output: str
    errors: str
    seconds: float
    peak_bytes: int
    """Linux starts this count at the parent's size, so it is never below this program's own 20 MiB or so."""


def spelt(command: Command) -> str:
    return shlex.join(map(str, command))


def script(name: str, *arguments: object) -> Command:
    """One of this package's scripts. They run apart so that their memory is not counted as a contestant's."""
    return [sys.executable, "-I", Path(__file__).with_name(name), *map(str, arguments)]


def run(
    command: Command, env: Mapping[str, str], folder: Path, *, stdin: str = "", statuses: Sequence[int] = (0,)
) -> Finished:
    with tempfile.TemporaryFile("w+") as given, tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        given.write(stdin)
        given.seek(0)
        start = time.perf_counter()
        with _group(command, env, folder, given.fileno(), output.fileno(), errors.fileno()) as process:
            _, wait_status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            status = process.returncode = os.waitstatus_to_exitcode(wait_status)
        output.seek(0)
        errors.seek(0)
        printed, complaints = output.read().decode(errors="replace"), errors.read().decode(errors="replace")
    if status not in statuses:
        raise BenchError(f"`{spelt(command)}` exited with {status}:\n{printed[-2000:]}{complaints[-2000:]}")
    return Finished(printed, complaints, seconds, usage.ru_maxrss * 1024)


@contextlib.contextmanager
def background(
    command: Command, env: Mapping[str, str], folder: Path, is_ready: Callable[[str], bool]
) -> Iterator[None]:
    """Keep a server running, from the moment that it is ready. `is_ready` is given what it has printed so far."""
    with (
        tempfile.NamedTemporaryFile(dir=folder, suffix=".log") as log,
        _group(command, env, folder, subprocess.DEVNULL, log.fileno(), log.fileno()) as server,
    ):
        deadline = time.monotonic() + SECONDS_TO_START
        while not is_ready(printed := Path(log.name).read_text(errors="replace")):
            if server.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"`{spelt(command)}` did not start:\n{printed[-2000:]}")
            time.sleep(0.02)
        yield


@contextlib.contextmanager
def _group(
    command: Command, env: Mapping[str, str], folder: Path, stdin: int, stdout: int, stderr: int
) -> Iterator[subprocess.Popen[bytes]]:
    """A process in a group of its own, so that none of its children outlives an interrupted run."""
    process = subprocess.Popen(command, env=env, cwd=folder, stdin=stdin, stdout=stdout, stderr=stderr, process_group=0)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
