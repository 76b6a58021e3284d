"""Runs one child at a time under a load-fair deadline, and leaves nothing of it behind.

Each page of this process is paid for in every fork, and again when it is written. So the supervisor imports only
C modules (`posix` for `os`), and does as little as it can for a quick case.
"""

import _ctypes
import _signal
import posix as os
from _signal import SIGKILL
from select import POLLHUP, POLLIN, poll
from time import monotonic

from usage import Waits, cpu_clock, read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    # Starts a child, given the pipe that it answers on and its input, and returns its pid.
    Child = Callable[[int, bytes], int]

PR_SET_DUMPABLE = 4
# Linux's __WALL, which also waits for children that were cloned with no exit signal.
ALL_CHILDREN = 0x40000000
SCRATCH = ("/tmp", "/dev/shm")
PIPE_BYTES = 65536
INSTANT_MS = 10
# A child that has run this long is no longer a quick one: it is timed, and the host hears from us.
QUICK_MS = 20
TICK_MS = 100
# Waiting for a busy CPU is not charged, but no child is waited for longer than this many deadlines.
BACKSTOP = 20

# How a child ended, if not by exiting.
TIMED_OUT = "timeout"
FLOODED = "output_limit"
STOPPED = "stopped"


def symbol(name: str) -> int:
    return _ctypes.dlsym(_ctypes.dlopen(None), name)


def libc(name: str, *args: int) -> int:
    return _ctypes.call_function(symbol(name), args)


def forked(work: Callable[[int, bytes], None]) -> Child:
    # `os.fork` also clears up after other threads, which writes to many pages. We have no other thread.
    fork = symbol("fork")

    def start(writer: int, given: bytes) -> int:
        pid = _ctypes.call_function(fork, ())
        if pid < 0:
            raise OSError("the supervisor cannot fork")
        if pid == 0:
            try:
                os.closerange(3, writer)
                work(writer, given)
            finally:
                os._exit(1)
        return pid

    return start


def kill_all() -> None:
    try:
        os.kill(-1, SIGKILL)
        while True:
            os.waitpid(-1, ALL_CHILDREN)
    except (ProcessLookupError, ChildProcessError):
        pass


def wipe(root: str) -> None:
    """Lifts each folder's entries up to the root, so that no depth and no mode can stop it."""
    lifted = 0
    while entries := list(os.scandir(root)):
        taken = {entry.name for entry in entries}
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                os.unlink(entry.path)
                continue
            os.chmod(entry.path, 0o700)
            for inner in list(os.scandir(entry.path)):
                if inner.is_dir(follow_symlinks=False):
                    os.chmod(inner.path, 0o700)
                while str(lifted := lifted + 1) in taken:
                    pass
                os.rename(inner.path, f"{root}/{lifted}")
            os.rmdir(entry.path)


class Confinement:
    def __init__(self, stop_fd: int, while_waiting: Callable[[], None]) -> None:
        # The kernel drops every signal that a child sends to pid 1, unless pid 1 handles it.
        if os.getpid() != 1:
            raise RuntimeError("the supervisor is not pid 1")
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
        # A network namespace of our own has no route, and no socket of anyone else's.
        if any(len(read(f"/proc/net/{table}").splitlines()) > 1 for table in ("route", "unix")):
            raise RuntimeError("the sandbox is not cut off from the network")
        # Children share our user, and could otherwise open our memory and descriptors.
        if libc("prctl", PR_SET_DUMPABLE, 0, 0, 0, 0) != 0:
            raise RuntimeError("the supervisor cannot protect its memory")
        self.while_waiting = while_waiting
        self.cpu = cpu_clock()
        # Empty while we have no child. A kernel without this list gets a file that is never empty.
        listing = "/proc/1/task/1/children"
        self.children_fd = os.open(listing if os.access(listing, os.R_OK) else "/dev/zero", os.O_RDONLY)
        # A pipe takes the lowest free descriptors, so each case's pipe has these same two.
        reader, writer = os.pipe()
        os.closerange(reader, writer + 1)
        self.hangup, self.events = poll(), poll()
        self.hangup.register(reader, 0)
        self.events.register(reader, POLLIN)
        for events in (self.hangup, self.events):
            events.register(stop_fd, POLLIN)
        self.only_hangup = [(reader, POLLHUP)]

    def run(self, child: Child, given: bytes, deadline_s: float, cap: int) -> tuple[int | str, bytes]:
        """Starts `child`, which must hold its pipe until it exits.

        Returns its exit code or what cut it short, and what it wrote.
        """
        reader, writer = os.pipe()
        pid = child(writer, given)
        os.close(writer)
        # Most children are gone by then, and all that they wrote is in the pipe.
        gone = self.hangup.poll(INSTANT_MS) == self.only_hangup
        cut_short, output = "", os.read(reader, PIPE_BYTES) if gone else b""
        if not gone or len(output) == PIPE_BYTES:
            cut_short, output = self.watch(pid, reader, output, deadline_s, cap)
        # One that is already exiting keeps its code.
        os.kill(pid, SIGKILL)
        status = os.waitpid(pid, 0)[1]
        os.close(reader)
        if os.pread(self.children_fd, 1, 0):
            kill_all()
        for path in SCRATCH:
            if os.listdir(path):
                wipe(path)
        return cut_short or status and os.waitstatus_to_exitcode(status), output

    def watch(self, pid: int, reader: int, output: bytes, deadline_s: float, cap: int) -> tuple[str, bytes]:
        waits = Waits()
        cpu_before, wall_s, ticked_at, tick_ms = self.cpu(), 0.0, monotonic(), QUICK_MS
        while True:
            for fd, event in self.events.poll(tick_ms):
                if fd != reader:
                    return STOPPED, b""
                if not event & POLLIN:
                    return (TIMED_OUT if wall_s and self.cpu() - cpu_before > deadline_s else ""), output
                output += os.read(reader, PIPE_BYTES)
                if len(output) > cap:
                    return FLOODED, b""

            elapsed_s = monotonic() - ticked_at
            if 1000 * elapsed_s < tick_ms:
                continue
            ticked_at += elapsed_s
            # If we overslept, the whole sandbox was frozen or starved, which is not the child's doing.
            tick_s = min(elapsed_s, 2 * TICK_MS / 1000)
            wall_s += tick_s
            charged_s = max(self.cpu() - cpu_before, wall_s - waits.after_tick(tick_s), wall_s / BACKSTOP)
            if os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                # It has exited, and only its descendants keep the pipe open.
                os.kill(-1, SIGKILL)
            elif charged_s >= deadline_s:
                return TIMED_OUT, b""
            tick_ms = max(1, min(TICK_MS, int(1000 * (deadline_s - charged_s)) + 1))
            self.while_waiting()
