"""Rust programs: compiled once, sealed in memory, then run with each case on standard input."""

import fcntl
import os

from confine import SIGKILL, Confinement, forked
from serve import serve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from confine import Child
    from serve import Outcome

RUSTC = "rustc --edition=2021 -C opt-level=2 main.rs -o submission".split()
COMPILE_DEADLINE_S = 60
MAX_BINARY_BYTES = 10_000_000
MAX_OUTPUT_BYTES = 1_000_000
MAX_ERROR_BYTES = 2000
COMPILE_FAILED = 2


def sealed(content: bytes) -> int:
    """A file that no one can change, so that no case can alter the binary for the next."""
    fd = os.memfd_create("sealed", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
    os.pwrite(fd, content, 0)
    fcntl.fcntl(fd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_SEAL)
    return fd


def build(fd: int, source: bytes) -> None:
    """No case has arrived yet and the folder holds only the source, so there is nothing else to include."""
    with open("main.rs", "wb") as file:
        file.write(source)
    with open("errors", "wb") as errors:
        pid = os.posix_spawnp(RUSTC[0], RUSTC, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, errors.fileno(), 2)])
    failed = os.waitpid(pid, 0)[1] != 0
    with open("errors" if failed else "submission", "rb") as result, open(fd, "wb", closefd=False) as pipe:
        pipe.write(result.read(MAX_ERROR_BYTES if failed else MAX_BINARY_BYTES + 1))
    os._exit(COMPILE_FAILED if failed else 0)


def explain(exit_code: int, output: bytes) -> Outcome:
    return "memory_limit" if exit_code == -SIGKILL else "runtime_error", b"it ended with status %d" % exit_code


def prepare(confinement: Confinement, source: bytes, deadline_s: float) -> Callable[[str], Child] | Outcome:
    ending, built = confinement.run(forked(build), source, COMPILE_DEADLINE_S, MAX_BINARY_BYTES)
    if isinstance(ending, str):
        return ending, b"while compiling"
    if ending:
        return ("compile_error", built) if ending == COMPILE_FAILED else ("sandbox_error", b"rustc could not be run")
    # Well above the pipes, whose descriptors must stay the same.
    first = sealed(built)
    binary = fcntl.fcntl(first, fcntl.F_DUPFD_CLOEXEC, 64)
    os.close(first)

    # Spawning spares the copy of this process that a fork would make and then throw away.
    def call(fd: int, case: bytes) -> int:
        stdin = sealed(case)
        os.fchmod(binary, 0o500)
        # The pipe is held twice, since a program may close its standard output long before it exits.
        streams = [(os.POSIX_SPAWN_DUP2, stdin, 0), (os.POSIX_SPAWN_DUP2, fd, 1), (os.POSIX_SPAWN_DUP2, fd, 3)]
        pid = os.posix_spawn(f"/proc/self/fd/{binary}", ["submission"], {}, file_actions=streams)
        os.close(stdin)
        return pid

    return lambda entrypoint: call


serve(prepare, explain, MAX_OUTPUT_BYTES)
