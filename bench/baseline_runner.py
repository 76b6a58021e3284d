"""The reference's method inside a container: one document in, every case in a fork, one document out.

The imports are those that its runner has, since a program gets them for free and pays for the rest in every case.
"""

from __future__ import annotations

import io
import json
import math
import os
import secrets
import select
import signal
import sys
import time
import traceback
from typing import Any, Callable

RUSTC = "rustc --edition=2021 -C opt-level=2 main.rs -o submission 2>/dev/null"


def in_child(work: Callable[[int], None], deadline_s: float, cap: int) -> tuple[int | None, bytes]:
    """The exit status, or None past the deadline or the cap; and what the child wrote."""
    reader, writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            os.setsid()
            null = os.open(os.devnull, os.O_WRONLY)
            os.dup2(null, 1)
            os.dup2(null, 2)
            work(writer)
        finally:
            os._exit(0)
    os.close(writer)
    output, status, ends_at = b"", None, time.monotonic() + deadline_s
    while time.monotonic() < ends_at and len(output) <= cap:
        chunk = os.read(reader, 8192) if select.select([reader], [], [], 0.02)[0] else b""
        output += chunk
        if not chunk and (waited := os.waitpid(pid, os.WNOHANG))[0]:
            status = waited[1]
            break
    try:
        os.killpg(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    except OSError:
        pass
    output += os.read(reader, 65536)
    os.close(reader)
    return status, output


def python_results(job: dict[str, Any], cap: int) -> list[str | None]:
    try:
        code = compile(job["code"], "<candidate>", "exec")
    except SyntaxError:
        return [None] * len(job["cases"])

    def run(args: list[Any], kwargs: dict[str, Any]) -> str | None:
        marker = secrets.token_hex(16).encode()

        def call(fd: int) -> None:
            try:
                namespace: dict[str, Any] = {"__name__": "__candidate__"}
                exec(code, namespace)
                text = json.dumps(namespace[job["entrypoint"]](*args, **kwargs), separators=(",", ":"), allow_nan=False)
                framed = marker + text.encode() + marker
            except BaseException:
                framed = traceback.format_exc(limit=4)[:4000].encode()
            with open(fd, "wb") as pipe:
                pipe.write(framed)

        status, output = in_child(call, job["deadline_s"], cap)
        parts = output.split(marker)
        return parts[1].decode() if status == 0 and len(parts) == 3 else None

    return [run(args, kwargs) for args, kwargs in job["cases"]]


def rust_results(job: dict[str, Any], cap: int) -> list[str | None]:
    with open("main.rs", "w") as source:
        source.write(job["code"])
    if os.system(RUSTC) != 0:
        return [None] * len(job["cases"])

    def run(stdin: str) -> str | None:
        def call(fd: int) -> None:
            reader, writer = os.pipe()
            os.write(writer, stdin.encode())
            os.dup2(reader, 0)
            os.dup2(fd, 1)
            os.execv("submission", ["submission"])

        status, output = in_child(call, job["deadline_s"], cap)
        return output.decode() if status == 0 else None

    return [run(args[0]) for args, _ in job["cases"]]


def main() -> None:
    job = json.loads(sys.stdin.read())
    sys.stdin = io.StringIO()
    cap = max(4096, min(256 << 10, math.floor(((4 << 20) - 4096) / len(job["cases"]))))
    results = (rust_results if job["language"] == "rust" else python_results)(job, cap)
    print(job["marker"] + json.dumps(results) + job["marker"])


main()
