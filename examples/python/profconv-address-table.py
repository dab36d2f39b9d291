#!/usr/bin/python3
"""A plugin of profconv: the format address-table and the step shift-lines."""

import codecs
import io
import re
from typing import BinaryIO

from profconv import (
    BinaryID,
    Env,
    Error,
    Map,
    Option,
    Plugin,
    Position,
    UsageError,
    serve,
)

HEADER = re.compile(r"address[\s,]+count", re.IGNORECASE)
ROW = re.compile(r"(?:0[xX])?([0-9a-fA-F]{1,16})[\s,]+([0-9]{1,20})")
# LLVM keeps offsets in 16 bits, so those from here on are lines above the function.
NEGATIVE_OFFSETS = 1 << 15


def encoding_of(head: bytes) -> str:
    wide = head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return "utf-16" if wide else "utf-8-sig"


def without_comment(line: str) -> str:
    return line.partition("#")[0].strip()


def detect_table(head: bytes) -> bool:
    lines = head.decode(encoding_of(head), errors="replace").splitlines()
    first = next(filter(None, map(without_comment, lines)), "")
    return HEADER.fullmatch(first) is not None


def read_table(env: Env, file: BinaryIO) -> Map:
    data = file.read()
    text = data.decode(encoding_of(data), errors="replace")
    m = Map()
    origin = "FILE_START" if env.flag("file-offsets") else "ADDRESS_ZERO"
    hits = m.binary(BinaryID(origin=origin)).hits
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        line = without_comment(line)
        if row := ROW.fullmatch(line):
            hits[int(row[1], 16)] += int(row[2])
        elif line and not HEADER.fullmatch(line):
            raise Error(f"line {number} is {line[:60]!r}; write a hexadecimal address and a decimal count")
    if not hits:
        raise Error("it has no rows; write an address and a count on each line")
    return m


def shift_lines(env: Env, m: Map) -> None:
    if "function" not in env.options:
        raise UsageError("name the function that was edited with function=")
    if not m.roots or m.sample_kind.probes:
        raise Error("it applies only to samples by line; leave it out")
    function = env.options["function"]
    start, by = int(env.options["from"]), int(env.options["by"])

    def shift(at: Position) -> Position:
        if not start <= at.offset < NEGATIVE_OFFSETS:
            return at
        if at.offset + by >= NEGATIVE_OFFSETS:
            raise UsageError(f"by={by} makes the function too long for a profile")
        return at._replace(offset=at.offset + by)

    copies = [symbol for name, symbol in m.symbols() if name == function]
    for s in copies:
        s.counts = {shift(at): n for at, n in s.counts.items()}
        s.targets = {(shift(at), name): n for (at, name), n in s.targets.items()}
        s.inlined = {(shift(at), name): c for (at, name), c in s.inlined.items()}
    calls = any(c == function for callers, _ in m.roots for c, _ in callers)
    if not copies and not calls:
        raise Error(f"the profile has no function {function}; give its mangled name")
    m.roots = {
        (tuple((c, shift(at) if c == function else at) for c, at in callers), name): s
        for (callers, name), s in m.roots.items()
    }
    env.tally("copies of " + function, "shifted", len(copies))


if __name__ == "__main__":
    serve(
        Plugin(
            name="address-table",
            doc="a hexadecimal address and a number of samples on each line",
            options=[Option("file-offsets", "addresses count from the file's start")],
            detect=detect_table,
            read=read_table,
        ),
        Plugin(
            name="shift-lines",
            doc="keep a profile in step with lines that were added to a function",
            options=[
                Option("function", "its mangled name", "TEXT"),
                Option("from", "the first line that moved, as an offset", "INTEGER", "1"),
                Option("by", "the number of lines that were added", "INTEGER", "1"),
            ],
            transform=shift_lines,
        ),
    )
