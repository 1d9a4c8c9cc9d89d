"""One run of a program: its output as it comes, and an end that leaves no process behind."""

import os
import queue
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

import psutil

from ...contender import TrialFailed
from .blocks import blocks_of

FOLDER_VARIABLE = "BAKEOFF_TRIAL_DIR"
SECONDS_TO_STOP = 10.0
"""How long a program has between SIGTERM and SIGKILL."""
_TICK = 0.05
_SECONDS_TO_DRAIN = 1.0
_BLOCKS_IN_MEMORY = 16
_MAX_BLOCKS_TO_DRAIN = 4 * _BLOCKS_IN_MEMORY


class Block(NamedTuple):
    """Whole or redrawn lines of one stream."""

    content: bytes
    is_stdout: bool


class Program:
    """A running program, whose output goes to `log`. It stays in our process group, so Ctrl-Z pauses it."""

    def __init__(
        self, words: Sequence[str], working_dir: Path, environment: Mapping[str, str], log: IO[bytes]
    ) -> None:
        self._log = log
        self._log_lock = threading.Lock()
        self._log_has_failed = False
        self._folder = environment[FOLDER_VARIABLE]
        self._blocks: queue.Queue[Block | OSError | None] = queue.Queue(_BLOCKS_IN_MEMORY)
        try:
            self._process = subprocess.Popen(
                words,
                cwd=working_dir,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except (OSError, ValueError) as error:
            raise TrialFailed(f"{words[0]} could not be started: {error}") from None
        self._open_streams = 2
        self._is_ending = False
        for stream in self._process.stdout, self._process.stderr:
            threading.Thread(target=self._read, args=[stream], daemon=True).start()

    @property
    def status(self) -> int | None:
        return self._process.poll()

    def output(self, is_interrupted: threading.Event) -> Iterator[Block]:
        """The blocks of output until the program has ended.

        A process that it leaves running may hold its streams, so such a process is ended too.
        """
        while self.status is None and not is_interrupted.is_set():
            if self._open_streams:
                yield from self._next_block()
            else:
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(_TICK)
        if not is_interrupted.is_set():
            # A child, such as tee, may still be passing the last lines on.
            yield from self._drained()
            yield from self._ending()

    def stop(self) -> None:
        """Ask the program and its children to end, and then kill them. Their last words go to the log."""
        if not self._is_ending:
            for _ in self._ending():
                pass
        elif self.status is None:
            self._kill(self._family())
        else:
            self._kill([])

    def _ending(self) -> Iterator[Block]:
        self._is_ending = True
        family = self._family()
        try:
            for process in family:
                with suppress(psutil.Error):
                    process.terminate()
            give_up = time.monotonic() + SECONDS_TO_STOP
            while any(map(_is_alive, family)) and time.monotonic() < give_up:
                yield from self._next_block()
        finally:
            if family:  # More may have been started meanwhile.
                family += self._family()
            self._kill(family)
        yield from self._drained()

    def _kill(self, processes: Sequence[psutil.Process]) -> None:
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
        self._process.wait()

    def _family(self) -> list[psutil.Process]:
        """The program and its descendants. Orphans are known by the variable that they inherit."""
        family = set()
        for pid in psutil.pids():
            # Its children are younger. If the numbers wrap round meanwhile, they end with the worker.
            if pid < self._process.pid or pid == os.getpid():
                continue
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                is_program = pid == self._process.pid and self.status is None
                if is_program or process.environ().get(FOLDER_VARIABLE) == self._folder:
                    family |= {process, *process.children(recursive=True)}
        return list(family)

    def _drained(self) -> Iterator[Block]:
        """What is still in the pipes. A process that lives on may keep them open, or even full."""
        waited = 0.0
        for _ in range(_MAX_BLOCKS_TO_DRAIN):
            if not self._open_streams or waited > _SECONDS_TO_DRAIN:
                return
            started = time.monotonic()
            blocks = list(self._next_block())
            waited += time.monotonic() - started
            yield from blocks

    def _next_block(self) -> Iterator[Block]:
        with suppress(queue.Empty):
            block = self._blocks.get(timeout=_TICK)
            if block is None:
                self._open_streams -= 1
            elif isinstance(block, OSError):
                raise block
            else:
                yield block

    def _read(self, stream: IO[bytes]) -> None:
        with stream:
            for content in blocks_of(stream):
                self._write_to_log(content)
                self._blocks.put(Block(content, stream is self._process.stdout))
        self._blocks.put(None)

    def _write_to_log(self, content: bytes) -> None:
        """At once, from the reader's thread: the trial's may be busy when the worker is killed."""
        try:
            # The log is closed by now if a process that lives on has kept the stream open.
            with self._log_lock, suppress(ValueError):
                self._log.write(content)
                self._log.flush()
        except OSError as error:
            if not self._log_has_failed:  # A second error would cut short the program's time to save.
                self._log_has_failed = True
                self._blocks.put(error)


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@contextmanager
def deferring_sigterm() -> Iterator[threading.Event]:
    """A worker that is told to end first lets its program save a checkpoint. The event says that it was."""
    was_told = threading.Event()
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield was_told
        return
    signal.signal(signal.SIGTERM, lambda *_: was_told.set())
    try:
        yield was_told
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if was_told.is_set():
            signal.raise_signal(signal.SIGTERM)
