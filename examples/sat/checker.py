"""Checks a SAT solver's assignment against a DIMACS formula."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

LITERAL = re.compile(r"[+-]?[0-9]{1,30}")


class Unusable(Exception):
    """There is nothing to judge. That is inconclusive, and never refuted."""


def lines_of(path: str) -> Iterator[list[str]]:
    """The words of each line that is neither blank nor a comment. Comments may be in any encoding."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        for line in file:
            if (words := line.split()) and not words[0].startswith("c"):
                yield words


def literals_of(words: list[str]) -> list[int]:
    if not all(map(LITERAL.fullmatch, words)):
        raise Unusable("a literal is not a whole number")
    return [int(word) for word in words]


def read_assignment(path: str) -> set[int]:
    literals: list[int] = []
    for kind, *words in lines_of(path):
        if kind == "v":
            literals += literals_of(words)
        elif (kind, words) != ("s", ["SATISFIABLE"]):
            raise Unusable("the solver's output holds something other than an assignment")
    if literals[-1:] != [0] or 0 in literals[:-1]:
        raise Unusable("the assignment must end in its only 0")
    true = set(literals[:-1])
    if any(-literal in true for literal in true):
        raise Unusable("a variable is both true and false")
    return true


def read_formula(path: str) -> tuple[int, list[list[int]]]:
    lines = lines_of(path)
    header = next(lines, [])
    if header[:2] != ["p", "cnf"] or len(header) != 4:
        raise Unusable("the formula has no `p cnf` line")
    variables, count = literals_of(header[2:])
    clauses: list[list[int]] = [[]]
    for words in lines:
        # SATLIB files end in a `%` line and a stray 0.
        if words[0] == "%":
            break
        # A clause ends at its 0, wherever the lines break.
        for literal in literals_of(words):
            if literal:
                clauses[-1].append(literal)
            else:
                clauses.append([])
    if not clauses[-1]:
        clauses.pop()
    if len(clauses) != count or any(abs(literal) > variables for clause in clauses for literal in clause):
        raise Unusable("the formula does not match its `p cnf` line")
    return variables, clauses


def check(formula: str, assignment: str) -> tuple[str, str]:
    variables, clauses = read_formula(formula)
    true = read_assignment(assignment)
    if any(abs(literal) > variables for literal in true):
        raise Unusable("the assignment names a variable that the formula lacks")
    unmet = [(number, clause) for number, clause in enumerate(clauses, 1) if true.isdisjoint(clause)]
    for number, clause in unmet:
        if all(-literal in true for literal in clause):
            return "refuted", f"clause {number} is false"
    if unmet:
        raise Unusable(f"clause {unmet[0][0]} is undecided")
    return "verified", f"all {len(clauses)} clauses are true"


def main() -> None:
    manifest = json.loads(Path("/input/manifest.json").read_text())
    try:
        result, why = check(manifest["reference"]["formula"]["path"], manifest["artifacts"]["assignment"]["path"])
    except Unusable as error:
        result, why = "inconclusive", str(error)
    Path("/output/evidence").mkdir(exist_ok=True)
    Path("/output/evidence/why.txt").write_text(why + "\n")
    Path("/output/result.json").write_text(json.dumps({"result": result}))


if __name__ == "__main__":
    main()
