"""Runs one child at a time under a load-fair deadline, and leaves nothing of it behind.

Every import here is paid for in every fork, so only built-in and C modules are used.
"""

import _signal
import ctypes
import os
import select
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

PR_SET_DUMPABLE = 4
SCRATCH = ("/tmp", "/dev/shm")
# A child that has run this long is no longer a quick one: it is timed, and the host hears from us.
QUICK_MS = 20
TICK_MS = 100
# Waiting for a busy CPU is not charged, but no child is waited for longer than this many deadlines.
BACKSTOP = 10

# How a child ended, if not by exiting.
TIMED_OUT = "timeout"
FLOODED = "output_limit"
STOPPED = "stopped"


def read(path: str) -> bytes:
    """Empty if the process that the file describes has gone."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except OSError:
        return b""


def children() -> list[str]:
    return [pid for pid in os.listdir("/proc") if pid.isdigit() and pid != "1"]


def cpu_clock(cgroup: str = "/sys/fs/cgroup") -> Callable[[], float]:
    """The CPU seconds of the whole sandbox, so that work spread over many processes is all counted."""
    if os.path.exists(f"{cgroup}/cpu.stat"):
        v2 = os.open(f"{cgroup}/cpu.stat", os.O_RDONLY)
        return lambda: int(os.pread(v2, 64, 0).split()[1]) / 1e6
    if os.path.exists(f"{cgroup}/cpuacct/cpuacct.usage"):
        v1 = os.open(f"{cgroup}/cpuacct/cpuacct.usage", os.O_RDONLY)
        return lambda: int(os.pread(v1, 64, 0)) / 1e9

    def without_cgroup() -> float:
        living = [read(f"/proc/{pid}/stat").rpartition(b")")[2].split()[11:15] for pid in children()]
        return sum(os.times()[2:4]) + sum(int(n) for ticks in living for n in ticks) / os.sysconf("SC_CLK_TCK")

    return without_cgroup


def note_waits(waits: dict[str, int]) -> None:
    """Notes how many nanoseconds each thread has spent ready to run, with no CPU to run on."""
    for pid in children():
        try:
            threads = os.listdir(f"/proc/{pid}/task")
        except OSError:
            continue
        for thread in threads:
            for waited in read(f"/proc/{pid}/task/{thread}/schedstat").split()[1:2]:
                waits[thread] = int(waited)


def wipe(root: str) -> None:
    """Lifts each folder's entries up to the root, so that no depth and no mode can stop it."""
    lifted = 0
    while names := os.listdir(root):
        taken = set(names)
        for path in (f"{root}/{name}" for name in names):
            if os.path.islink(path) or not os.path.isdir(path):
                os.unlink(path)
                continue
            os.chmod(path, 0o700)
            for entry in list(os.scandir(path)):
                if entry.is_dir(follow_symlinks=False):
                    os.chmod(entry.path, 0o700)
                while str(lifted := lifted + 1) in taken:
                    pass
                os.rename(entry.path, f"{root}/{lifted}")
            os.rmdir(path)


class Confinement:
    def __init__(self, stop_fd: int, while_waiting: Callable[[], None]) -> None:
        # The kernel drops every signal that a child sends to pid 1, unless pid 1 handles it.
        if os.getpid() != 1:
            raise RuntimeError("the supervisor is not pid 1")
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
        # A network namespace of our own has no route, and no socket of anyone else's.
        if any(len(read(f"/proc/net/{table}").splitlines()) > 1 for table in ("route", "unix")):
            raise RuntimeError("the sandbox is not cut off from the network")
        libc = ctypes.CDLL(None)
        # Children share our user, and could otherwise open our memory and descriptors.
        if libc.prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0:
            raise RuntimeError("the supervisor cannot protect its memory")

        self.sigchld = [_signal.SIGCHLD]
        _signal.pthread_sigmask(_signal.SIG_BLOCK, self.sigchld)
        mask = (1 << _signal.SIGCHLD - 1).to_bytes(128, "little")
        self.exits_fd: int = libc.signalfd(-1, mask, os.O_CLOEXEC)
        self.stop_fd = stop_fd
        self.events = select.poll()
        self.events.register(self.exits_fd, select.POLLIN)
        self.events.register(stop_fd, select.POLLIN)
        self.while_waiting = while_waiting
        self.cpu = cpu_clock()
        self.scratch = [(path, os.stat(path)) for path in SCRATCH]

    def run(self, child: Callable[[int], None], deadline_s: float, cap: int) -> tuple[int | str, bytes]:
        """Forks `child`, which gets a pipe. Returns its exit code or what cut it short, and what it wrote."""
        reader, writer = os.pipe()
        cpu_before = self.cpu()
        pid = os.fork()
        if pid == 0:
            try:
                os.closerange(3, writer)
                os.closerange(writer + 1, 64)
                _signal.pthread_sigmask(_signal.SIG_UNBLOCK, self.sigchld)
                child(writer)
            finally:
                os._exit(1)
        self.events.register(reader, select.POLLIN)
        ending, output = self.watch(pid, reader, deadline_s, cap, cpu_before)
        self.events.unregister(reader)
        os.close(reader)
        os.close(writer)
        self.sweep()
        return ending, output

    def watch(self, pid: int, reader: int, deadline_s: float, cap: int, cpu_before: float) -> tuple[int | str, bytes]:
        output = b""
        exit_code = None
        waits: dict[str, int] = {}
        wall_s, ticked_at, tick_ms = 0.0, time.monotonic(), QUICK_MS
        while True:
            # Once the child has exited, only what is already in the pipe counts.
            ready = self.events.poll(tick_ms if exit_code is None else 0)
            for fd, _ in ready:
                if fd == reader:
                    output += os.read(reader, 65536)
                    if len(output) > cap:
                        return FLOODED, b""
                elif fd == self.stop_fd:
                    return STOPPED, b""
                else:
                    os.read(fd, 128)
                    if exit_code is None and (waited := os.waitpid(pid, os.WNOHANG))[0]:
                        exit_code = os.waitstatus_to_exitcode(waited[1])
                        # Its descendants must not add to the pipe.
                        self.kill_all()
            if exit_code is not None:
                if ready:
                    continue
                return (TIMED_OUT if wall_s and self.cpu() - cpu_before > deadline_s else exit_code), output

            elapsed_s = time.monotonic() - ticked_at
            if 1000 * elapsed_s < tick_ms:
                continue
            ticked_at += elapsed_s
            # If we overslept, the whole sandbox was frozen or starved, which is not the child's doing.
            wall_s += min(elapsed_s, 2 * TICK_MS / 1000)
            note_waits(waits)
            charged_s = max(self.cpu() - cpu_before, wall_s - sum(waits.values()) / 1e9, wall_s / BACKSTOP)
            if charged_s >= deadline_s:
                return TIMED_OUT, b""
            tick_ms = min(TICK_MS, int(1000 * (deadline_s - charged_s)) + 1)
            self.while_waiting()

    def kill_all(self) -> None:
        try:
            while True:
                os.waitpid(-1, os.WNOHANG)
                os.kill(-1, _signal.SIGKILL)
                os.wait()
        except (ChildProcessError, ProcessLookupError):
            pass

    def sweep(self) -> None:
        self.kill_all()
        for path, clean in self.scratch:
            found = os.stat(path)
            if found.st_mode != clean.st_mode:
                os.chmod(path, clean.st_mode)
            if found.st_size != clean.st_size:
                wipe(path)
