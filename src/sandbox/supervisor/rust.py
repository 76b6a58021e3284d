"""Rust programs: compiled once, sealed in memory, then run with each case on standard input."""

import fcntl
import os

from confine import Confinement
from serve import serve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from serve import Outcome, RunCase

RUSTC = "rustc --edition=2021 -C opt-level=2 main.rs -o submission".split()
COMPILE_DEADLINE_S = 60
MAX_BINARY_BYTES = 10_000_000
MAX_OUTPUT_BYTES = 1_000_000
MAX_ERROR_BYTES = 2000
SIGKILL = 9


def sealed(content: bytes) -> int:
    """A file that no one can change, so that no case can alter the binary for the next."""
    fd = os.memfd_create("sealed", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
    os.pwrite(fd, content, 0)
    fcntl.fcntl(fd, fcntl.F_ADD_SEALS, fcntl.F_SEAL_WRITE | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_SEAL)
    return fd


def prepare(confinement: Confinement, source: bytes, deadline_s: float) -> RunCase:
    # No case has arrived yet and the folder holds only the source, so there is nothing else to include.
    def build(fd: int) -> None:
        with open("main.rs", "wb") as file:
            file.write(source)
        with open("errors", "wb") as errors:
            pid = os.posix_spawnp(RUSTC[0], RUSTC, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, errors.fileno(), 2)])
        failed = os.waitpid(pid, 0)[1] != 0
        with open("errors" if failed else "submission", "rb") as result, open(fd, "wb") as pipe:
            pipe.write(result.read(MAX_ERROR_BYTES if failed else MAX_BINARY_BYTES + 1))
        os._exit(2 if failed else 0)

    ending, built = confinement.run(build, COMPILE_DEADLINE_S, MAX_BINARY_BYTES)
    if ending != 0:
        # Any other exit means that the compiler could not be run at all.
        status = ending if isinstance(ending, str) else "compile_error" if ending == 2 else "sandbox_error"
        return lambda entrypoint, case: (status, built or b"while compiling")
    # Above the descriptors that a child closes.
    binary = fcntl.fcntl(sealed(built), fcntl.F_DUPFD_CLOEXEC, 64)
    del built

    def run_case(entrypoint: bytes, case: bytes) -> Outcome:
        def call(fd: int) -> None:
            os.dup2(sealed(case), 0)
            os.dup2(fd, 1)
            os.fchmod(binary, 0o500)
            os.execve(binary, ["submission"], {})

        ending, output = confinement.run(call, deadline_s, MAX_OUTPUT_BYTES)
        if isinstance(ending, str):
            return ending, b""
        if ending == 0:
            return "value", output
        return "memory_limit" if ending == -SIGKILL else "runtime_error", b"it ended with status %d" % ending

    return run_case


serve(prepare)
