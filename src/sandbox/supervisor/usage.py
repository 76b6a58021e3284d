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
