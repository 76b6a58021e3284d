"""Python programs: compiled once, then run from the top in a fresh child for each case."""

import __future__

import _json
import marshal
import os
import sys

from confine import Confinement
from serve import serve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType

    from serve import Outcome, RunCase

MODULE = "__candidate__"
MAX_RESULT_BYTES = 256 << 10
MAX_CODE_BYTES = 32 << 20
MAX_ERROR_LENGTH = 2000
SIGKILL = 9

# Importing these has no effect beyond defining them, so it is done once, for a program that names them.
PRELOADABLE = frozenset(
    """abc array base64 binascii bisect calendar cmath collections contextlib copy csv dataclasses datetime decimal
    difflib enum fnmatch fractions functools graphlib hashlib heapq io ipaddress itertools json keyword math numbers
    operator pathlib pickle queue random re statistics string struct textwrap threading types typing unicodedata
    zlib""".split()
)

# What a child's first byte says. It can say whatever it likes, so none of these blames the machinery.
STATUSES = {b"V": "value", b"C": "compile_error", b"R": "runtime_error", b"U": "unserializable", b"M": "memory_limit"}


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


def failure(mark: bytes, error: BaseException) -> bytes:
    trace, line = error.__traceback__, ""
    while trace:
        if trace.tb_frame.f_code.co_filename == MODULE:
            line = f" (line {trace.tb_lineno})"
        trace = trace.tb_next
    text = f"{type(error).__name__}: {str(error)[:MAX_ERROR_LENGTH]}{line}"
    return (b"M" if isinstance(error, MemoryError) else mark) + text.encode(errors="backslashreplace")


def reply(fd: int, data: bytes) -> None:
    while data:
        data = data[os.write(fd, data) :]
    os._exit(0)


def outcome(ending: int | str, output: bytes) -> Outcome:
    if isinstance(ending, str):
        return ending, b""
    if ending == 0 and output[:1] in STATUSES:
        return STATUSES[output[:1]], output[1:]
    if ending == -SIGKILL:
        return "memory_limit", b"it was killed"
    return "runtime_error", b"it ended with status %d and no result" % ending


def names_in(code: CodeType) -> set[str]:
    names, unread = set(), [code]
    while unread:
        code = unread.pop()
        names.update(name.partition(".")[0] for name in code.co_names)
        unread += [constant for constant in code.co_consts if isinstance(constant, type(code))]
    return names


def prepare(confinement: Confinement, source: bytes, deadline_s: float) -> RunCase:
    # Hostile source can crash the compiler or keep it busy, so compiling has a child and a deadline too.
    def build(fd: int) -> None:
        try:
            # Annotations are postponed, so that one which names something never imported does no harm.
            flags = __future__.annotations.compiler_flag
            reply(fd, b"V" + marshal.dumps(compile(source.decode(), MODULE, "exec", flags, dont_inherit=True)))
        except BaseException as error:
            reply(fd, failure(b"C", error))

    built = outcome(*confinement.run(build, deadline_s, MAX_CODE_BYTES))
    if built[0] != "value":
        return lambda entrypoint, case: built
    code = marshal.loads(built[1])
    for name in sorted(names_in(code) & PRELOADABLE):
        # Programs reach `collections.abc` through `collections` alone.
        __import__("collections.abc" if name == "collections" else name)
    # Dataclasses and pickle look a class's module up here. It stays empty in this process.
    namespace = vars(sys.modules.setdefault(MODULE, type(sys)(MODULE)))

    def run_case(entrypoint: bytes, case: bytes) -> Outcome:
        def call(fd: int) -> None:
            pid, mark = os.getpid(), b"C"
            try:
                args, kwargs = scan(case.decode(), 0)[0]
                exec(code, namespace)
                function = namespace.get(entrypoint.decode())
                if not callable(function):
                    raise NameError(f"there is no function {entrypoint.decode()}")
                mark = b"R"
                value = function(*args, **kwargs)
                mark = b"U"
                data = b"V" + "".join(encode(value, 0)).encode()
            except BaseException as error:
                data = failure(mark, error)
            # A program that forks returns twice.
            if os.getpid() == pid:
                reply(fd, data)

        return outcome(*confinement.run(call, deadline_s, MAX_RESULT_BYTES + 1))

    return run_case


serve(prepare)
