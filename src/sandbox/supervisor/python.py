"""Python programs: compiled once, then run from the top in a fresh child for each case."""

import _json
import marshal
import posix as os
import sys

from confine import SIGKILL, Confinement, forked
from serve import serve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType

    from confine import Child
    from serve import Outcome

MODULE = "__candidate__"
MAX_RESULT_BYTES = 256 << 10
MAX_CODE_BYTES = 32 << 20
MAX_ERROR_LENGTH = 2000
REHEARSALS = 30

# Importing these has no effect beyond defining them, so it is done once, for a program that names them.
PRELOADABLE = frozenset(
    """abc array base64 binascii bisect calendar cmath collections contextlib copy csv dataclasses datetime decimal
    difflib enum fnmatch fractions functools graphlib hashlib heapq io ipaddress itertools json keyword math numbers
    operator os pathlib pickle queue random re statistics string struct textwrap threading types typing unicodedata
    zlib""".split()
)

# A child's exit code. It can exit as it likes, so none of these blames the machinery.
COMPILING, RUNNING, ENCODING, OUT_OF_MEMORY = range(91, 95)
STATUSES = {COMPILING: "compile_error", RUNNING: "runtime_error", ENCODING: "unserializable", OUT_OF_MEMORY: "memory_limit"}


class Reading:
    """The settings of `json.loads`. The `json` package itself would bring `re` into every fork."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def refuse(value: object) -> None:
    raise TypeError(f"a {type(value).__name__} is not JSON")


scan = _json.make_scanner(Reading)
encode = _json.make_encoder({}, refuse, _json.encode_basestring_ascii, None, ":", ",", False, False, False)


def failure(stage: int, error: BaseException) -> tuple[int, bytes]:
    trace, line = error.__traceback__, ""
    while trace:
        if trace.tb_frame.f_code.co_filename == MODULE:
            line = f" (line {trace.tb_lineno})"
        trace = trace.tb_next
    text = f"{type(error).__name__}: {str(error)[:MAX_ERROR_LENGTH]}{line}"
    return OUT_OF_MEMORY if isinstance(error, MemoryError) else stage, text.encode(errors="backslashreplace")


def reply(fd: int, exit_code: int, data: bytes) -> None:
    while data:
        data = data[os.write(fd, data) :]
    os._exit(exit_code)


def explain(exit_code: int, output: bytes) -> Outcome:
    if exit_code in STATUSES:
        return STATUSES[exit_code], output
    if exit_code == -SIGKILL:
        return "memory_limit", b"it was killed"
    return "runtime_error", b"it ended with status %d and no result" % exit_code


def names_in(code: CodeType) -> set[str]:
    names, unread = set(), [code]
    while unread:
        code = unread.pop()
        names.update(name.partition(".")[0] for name in code.co_names)
        unread += [constant for constant in code.co_consts if isinstance(constant, type(code))]
    return names


def build(fd: int, source: bytes) -> None:
    try:
        # It inherits our postponed annotations, so one that names something never imported does no harm.
        reply(fd, 0, marshal.dumps(compile(source.decode(), MODULE, "exec")))
    except BaseException as error:
        reply(fd, *failure(COMPILING, error))


def answer(code: CodeType, namespace: dict[str, object], entrypoint: str, case: bytes) -> tuple[int, bytes]:
    stage = COMPILING
    try:
        args, kwargs = scan(case.decode(), 0)[0]
        exec(code, namespace)
        function = namespace.get(entrypoint)
        if not callable(function):
            raise NameError(f"there is no function {entrypoint}")
        stage = RUNNING
        value = function(*args, **kwargs)
        stage = ENCODING
        return 0, "".join(encode(value, 0)).encode()
    except BaseException as error:
        return failure(stage, error)


def prepare(confinement: Confinement, source: bytes, deadline_s: float) -> Callable[[str], Child] | Outcome:
    # Hostile source can crash the compiler or keep it busy, so compiling has a child and a deadline too.
    ending, built = confinement.run(forked(build), source, deadline_s, MAX_CODE_BYTES)
    if ending:
        return (ending, b"while compiling") if isinstance(ending, str) else explain(ending, built)
    code = marshal.loads(built)
    for name in sorted(names_in(code) & PRELOADABLE):
        # Programs reach `collections.abc` through `collections` alone.
        __import__("collections.abc" if name == "collections" else name)
    # Dataclasses and pickle look a class's module up here. It stays empty in this process.
    namespace = vars(sys.modules.setdefault(MODULE, type(sys)(MODULE)))
    random = sys.modules.get("random")
    # What Python caches on first use would otherwise be worked out again in every child.
    rehearsal = compile("import sys\ndef f(xs): return sorted({x for x in xs})", MODULE, "exec")
    for _ in range(REHEARSALS):
        answer(rehearsal, {}, "f", b"[[[1000]],{}]")

    def calling(entrypoint: str) -> Child:
        def call(fd: int, case: bytes) -> None:
            pid = os.getpid()
            if random:
                random.seed()
            exit_code, data = answer(code, namespace, entrypoint, case)
            # A program that forks returns twice.
            if os.getpid() == pid:
                reply(fd, exit_code, data)

        return forked(call)

    return calling


serve(prepare, explain, MAX_RESULT_BYTES)
