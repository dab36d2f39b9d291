#!/usr/bin/python3
"""A plugin of profconv: the format address-table and the step shift-lines."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import islice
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

ADDRESS = re.compile(r"(0[xX])?[0-9a-fA-F]{1,16}")
COUNT = re.compile(r"[0-9]{1,20}")
# LLVM keeps offsets in 16 bits, so those from here on are lines above the function.
NEGATIVE_OFFSETS = 1 << 15


def rows_of(data: bytes) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the cells of each line that has any."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if wide else "utf-8-sig", errors="replace")
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        line = line.partition("#")[0]
        cells = re.split("[,;\t]", line) if re.search("[,;]", line) else line.split()
        cells = [cell.strip().strip('"') for cell in cells]
        if any(cells):
            yield number, cells


def header_of(cells: list[str]) -> tuple[int, int, int] | None:
    """Return the columns of the address and of the count, and how many there are."""
    names = [cell.lower() for cell in cells]
    if "address" in names and "count" in names:
        return names.index("address"), names.index("count"), len(names)
    return None


def detect_table(head: bytes) -> bool:
    return any(header_of(cells) for _, cells in islice(rows_of(head), 1))


def read_table(env: Env, file: BinaryIO) -> Map:
    m = Map()
    origin = "FILE_START" if env.flag("file-offsets") else "ADDRESS_ZERO"
    hits = m.binary(BinaryID(origin=origin)).hits
    address, count, width = 0, 1, 2
    for number, cells in rows_of(file.read()):
        if header := header_of(cells):
            address, count, width = header
        elif len(cells) == width and ADDRESS.fullmatch(cells[address]) and COUNT.fullmatch(cells[count]):
            hits[int(cells[address], 16)] += int(cells[count])
        else:
            raise Error(
                f"line {number} is {' '.join(cells)[:60]!r}; write a hexadecimal"
                f" address and a decimal count among {width} cells"
            )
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
        s.vtables = {(shift(at), name): n for (at, name), n in s.vtables.items()}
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
