"""The case loop, and the supervisor's side of its talk with the host.

A frame is a 4-byte big-endian length and that many bytes. The host sends the limits and the source, and hears
`ready`. Later it sends the options and each case's input, and hears one frame for each case: a status, a space
and a payload. Anything more from the host means stop. Expected values never come here.
"""

import gc
import posix as os
import resource
import sys
import time

from confine import STOPPED, Confinement, libc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from confine import Child

    # A status and its payload. `value` is a result for the host to judge.
    Outcome = tuple[str, bytes]
    # Compiles a source and runs none of it. Gives what runs a case for an entrypoint, or else why nothing can.
    Prepare = Callable[[Confinement, bytes, float], Callable[[str], Child] | Outcome]
    # Names the failure of a child that exited with this code, and wrote this.
    Explain = Callable[[int, bytes], Outcome]

HEARTBEAT_S = 1
SMALL_BYTES = 1024


class Host:
    def __init__(self) -> None:
        # Children get the null device for their standard streams.
        self.reader, self.writer = os.dup(0), os.dup(1)
        self.unsent: list[Outcome] = []
        self.sent_at = 0.0

    def take_streams(self) -> None:
        null = os.open("/dev/null", os.O_RDWR)
        for fd in (0, 1, 2):
            os.dup2(null, fd)
        os.close(null)

    def read(self, size: int) -> bytes:
        parts = []
        while size:
            parts.append(os.read(self.reader, min(size, 1 << 20)))
            if not parts[-1]:
                os._exit(0)
            size -= len(parts[-1])
        return b"".join(parts)

    def receive(self) -> bytes:
        return self.read(int.from_bytes(self.read(4), "big"))

    def flush(self) -> None:
        frames = [b"%b %b" % (status.encode(), payload) for status, payload in self.unsent]
        data = memoryview(b"".join(len(frame).to_bytes(4, "big") + frame for frame in frames))
        while data:
            data = data[os.write(self.writer, data) :]
        self.unsent.clear()
        self.sent_at = time.monotonic()

    def keep_in_touch(self) -> None:
        if time.monotonic() - self.sent_at > HEARTBEAT_S:
            self.unsent.append(("alive", b""))
        if self.unsent:
            self.flush()


def serve(prepare: Prepare, explain: Explain, cap: int) -> None:
    sys.argv = ["-c"]
    host = Host()
    confinement = Confinement(host.reader, host.keep_in_touch)
    host.take_streams()
    deadline_s, *own_limits = map(float, host.receive().split())
    # A backend with no cgroup has us set these instead.
    for limit, value in zip((resource.RLIMIT_AS, resource.RLIMIT_NPROC), own_limits):
        resource.setrlimit(limit, (int(value), int(value)))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    prepared = prepare(confinement, host.receive(), deadline_s)
    # Otherwise each child's first collection would copy the whole heap.
    gc.collect()
    gc.freeze()
    try:
        libc("malloc_trim", 0)
    except OSError:
        pass  # Only glibc has it, and it only saves time.
    host.unsent.append(("ready", b""))
    host.flush()

    entrypoint, count, all_cases = host.receive().split()
    inputs = [host.receive() for _ in range(int(count))]
    if isinstance(prepared, tuple):
        host.unsent += [prepared] * (len(inputs) if all_cases == b"true" else 1)
    else:
        child, next_flush = prepared(entrypoint.decode()), 1
        for number, case in enumerate(inputs, 1):
            ending, output = confinement.run(child, case, deadline_s, cap)
            if ending == STOPPED:
                break
            if not ending:
                host.unsent.append(("value", output))
            else:
                host.unsent.append((ending, b"") if isinstance(ending, str) else explain(ending, output))
                if all_cases != b"true":
                    break
            # We run ahead of the host. Early cases leave early, since that is where wrong programs show.
            if number == next_flush or len(output) > SMALL_BYTES:
                host.flush()
                next_flush = min(8 * number, number + 64)
    host.flush()
    # Exiting makes the daemon tear the container down, which can wait until the round is scored.
    while True:
        host.read(1)
