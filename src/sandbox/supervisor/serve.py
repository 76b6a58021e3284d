"""The case loop, and the supervisor's side of its talk with the host.

A frame is a 4-byte big-endian length and that many bytes. The host sends the limits and the source, and hears
`ready`. Later it sends the options and each case's input, and hears one frame for each case: a status, a space
and a payload. Anything more from the host means stop. Expected values never come here.
"""

import gc
import os
import resource
import sys
import time

from confine import STOPPED, Confinement

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    # A status and its payload. `value` is a result for the host to judge.
    Outcome = tuple[str, bytes]
    RunCase = Callable[[bytes, bytes], Outcome]
    # Compiles a source under a deadline for each case, and runs none of it.
    Prepare = Callable[[Confinement, bytes, float], RunCase]

HEARTBEAT_S = 1
FLUSH_BYTES = 1 << 16


class Host:
    def __init__(self) -> None:
        # Children get the null device for their standard streams.
        self.reader, self.writer = os.dup(0), os.dup(1)
        self.unsent: list[bytes] = []
        self.unsent_bytes = 0
        self.sent_at = 0.0

    def take_streams(self) -> None:
        null = os.open(os.devnull, os.O_RDWR)
        for fd in (0, 1, 2):
            os.dup2(null, fd)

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

    def send(self, status: str, payload: bytes = b"") -> None:
        frame = b"%b %b" % (status.encode(), payload)
        self.unsent.append(len(frame).to_bytes(4, "big") + frame)
        self.unsent_bytes += len(frame)

    def flush(self) -> None:
        data = memoryview(b"".join(self.unsent))
        while data:
            data = data[os.write(self.writer, data) :]
        self.unsent, self.unsent_bytes, self.sent_at = [], 0, time.monotonic()

    def keep_in_touch(self) -> None:
        if time.monotonic() - self.sent_at > HEARTBEAT_S:
            self.send("alive")
        if self.unsent:
            self.flush()


def serve(prepare: Prepare) -> None:
    sys.argv = ["-c"]
    host = Host()
    confinement = Confinement(host.reader, host.keep_in_touch)
    host.take_streams()
    deadline_s, *own_limits = host.receive().split()
    # A backend with no cgroup has us set these instead.
    for limit, value in zip((resource.RLIMIT_AS, resource.RLIMIT_NPROC), own_limits):
        resource.setrlimit(limit, (int(value), int(value)))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    run_case = prepare(confinement, host.receive(), float(deadline_s))
    # Otherwise each child's first collection would copy the whole heap.
    gc.collect()
    gc.freeze()
    host.send("ready")
    host.flush()

    entrypoint, count, all_cases = host.receive().split()
    inputs = [host.receive() for _ in range(int(count))]
    next_flush = 1
    for number, case in enumerate(inputs, 1):
        status, payload = run_case(entrypoint, case)
        if status == STOPPED:
            break
        host.send(status, payload)
        if status != "value" and all_cases == b"false":
            break
        # We run ahead of the host. Early cases leave early, since that is where wrong programs show.
        if number == next_flush or host.unsent_bytes > FLUSH_BYTES or time.monotonic() - host.sent_at > HEARTBEAT_S:
            next_flush = 4 * number if number == next_flush else next_flush
            host.flush()
    host.flush()
    # Exiting makes the daemon tear the container down, which can wait until the round is scored.
    while True:
        host.read(1)
