"""What the sandbox's processes have used, and how long they have waited for a CPU."""

import posix as os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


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
    if os.access(f"{cgroup}/cpu.stat", os.R_OK):
        v2 = os.open(f"{cgroup}/cpu.stat", os.O_RDONLY)
        return lambda: int(os.pread(v2, 64, 0).split()[1]) / 1e6
    if os.access(f"{cgroup}/cpuacct/cpuacct.usage", os.R_OK):
        v1 = os.open(f"{cgroup}/cpuacct/cpuacct.usage", os.O_RDONLY)
        return lambda: int(os.pread(v1, 64, 0)) / 1e9

    def without_cgroup() -> float:
        living = [read(f"/proc/{pid}/stat").rpartition(b")")[2].split()[11:15] for pid in children()]
        return sum(os.times()[2:4]) + sum(int(n) for ticks in living for n in ticks) / os.sysconf("SC_CLK_TCK")

    return without_cgroup


class Waits:
    """How long a case has been ready to run, with no CPU to run on.

    Threads that wait side by side are credited once. A program can make its own threads wait, but only for as long
    as it burns CPU, and that is charged.
    """

    def __init__(self) -> None:
        self.by_thread: dict[str, float] = {}
        self.by_tick_s = 0.0

    def after_tick(self, tick_s: float) -> float:
        longest_s = 0.0
        for pid in children():
            try:
                threads = os.listdir(f"/proc/{pid}/task")
            except OSError:
                continue
            for thread in threads:
                for waited_ns in read(f"/proc/{pid}/task/{thread}/schedstat").split()[1:2]:
                    longest_s = max(longest_s, int(waited_ns) / 1e9 - self.by_thread.get(thread, 0))
                    self.by_thread[thread] = int(waited_ns) / 1e9
        self.by_tick_s += min(tick_s, longest_s)
        # The kernel reports a wait only when it ends, so one thread's own total can be the larger.
        return max([self.by_tick_s, *self.by_thread.values()])
