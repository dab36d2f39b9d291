"""The symbol map. plugin.proto says what each field means."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from . import plugin_pb2 as pb


class Position(NamedTuple):
    offset: int
    discriminator: int = 0


Callers = tuple[tuple[str, Position], ...]


@dataclass
class Symbol:
    """A function, or a copy of one that is inlined at a call site."""

    total: int = 0
    head: int = 0
    checksum: int = 0
    attributes: int = 0
    counts: dict[Position, int] = field(default_factory=dict)
    targets: dict[tuple[Position, str], int] = field(default_factory=dict)
    inlined: dict[tuple[Position, str], Symbol] = field(default_factory=dict)
    # The same function under other checksums. Only a plugin with keeps_versions is given any.
    other_versions: list[Symbol] = field(default_factory=list)
    vtables: dict[tuple[Position, str], int] = field(default_factory=dict)


@dataclass
class Function:
    """An instrumented function. A site is a list of (value, count)."""

    name: str
    hash: int
    counts: list[int]
    bitmap: bytes = b""
    pseudo: int = 0
    # By kind: "call_targets", "mem_op_sizes" or "vtables".
    sites: dict[str, list[list[tuple[int, int]]]] = field(default_factory=dict)
    uniform: bytes = b""


class BinaryID(NamedTuple):
    """With no path and no build id, it is whichever binary the user gives."""

    path: str = ""
    build_id: str = ""
    origin: str = "FILE_START"


@dataclass
class Binary:
    """Counts by offset, by (first, last) and by (source, target)."""

    hits: Counter[int] = field(default_factory=Counter)
    ranges: Counter[tuple[int, int]] = field(default_factory=Counter)
    branches: Counter[tuple[int, int]] = field(default_factory=Counter)
    mispredicted: Counter[tuple[int, int]] = field(default_factory=Counter)
    not_taken: Counter[int] = field(default_factory=Counter)


class Stack(NamedTuple):
    """The frames, then the source and the target of each jump."""

    num_frames: int
    places: tuple[tuple[BinaryID | None, int], ...]


class HeapFrame(NamedTuple):
    function: int  # the GUID
    offset: int
    column: int = 0
    inlined: bool = False


class HeapAddress(NamedTuple):
    binary: BinaryID
    offset: int


class HeapSite(NamedTuple):
    """An allocation context or a call site, from the innermost frame."""

    frames: tuple[HeapFrame | HeapAddress, ...]
    owner: int = 0


@dataclass
class HeapStats:
    """The fields that are known, by LLVM's tag."""

    fields: dict[int, int] = field(default_factory=dict)
    histogram: list[int] = field(default_factory=list)


@dataclass
class Map:
    """The parts of a profile. Fields of type Any hold protobuf messages."""

    sample_kind: Any = field(default_factory=pb.SampleKind)
    roots: dict[tuple[Callers, str], Symbol] = field(default_factory=dict)
    listed: list[str] = field(default_factory=list)

    counter_kind: Any = field(default_factory=pb.CounterKind)
    functions: list[Function] = field(default_factory=list)
    traces: list[Any] = field(default_factory=list)
    build_ids: list[str] = field(default_factory=list)
    call_target_names: list[str] = field(default_factory=list)
    mem_op_size_names: list[str] = field(default_factory=list)
    vtable_names: list[str] = field(default_factory=list)

    events: list[Any] = field(default_factory=list)
    binaries: dict[BinaryID, Binary] = field(default_factory=dict)
    stacks: Counter[Stack] = field(default_factory=Counter)
    period: int = 0
    # The addresses whose periods cannot be compared. Only a plugin with keeps_versions is given any.
    other_recordings: list[Map] = field(default_factory=list)

    heap: dict[HeapSite, HeapStats] = field(default_factory=dict)
    call_sites: dict[HeapSite, list[int]] = field(default_factory=dict)
    heap_names: list[str] = field(default_factory=list)
    data_accesses: list[Any] = field(default_factory=list)
    heap_addresses: dict[HeapSite, HeapStats] = field(default_factory=dict)

    provenance: Any = field(default_factory=pb.Provenance)

    def root(self, name: str, callers: Callers = ()) -> Symbol:
        """Return a function of the samples, and create it if there is none."""
        return self.roots.setdefault((callers, name), Symbol())

    def binary(self, identity: BinaryID) -> Binary:
        """Return the counts of a binary, and create them if there are none."""
        return self.binaries.setdefault(identity, Binary())

    def symbols(self) -> Iterator[tuple[str, Symbol]]:
        """Yield every function of the samples and every inlined copy, with its name."""
        pending = [(name, symbol) for (_, name), symbol in self.roots.items()]
        while pending:
            name, symbol = pending.pop()
            yield name, symbol
            pending += [(name, s) for (_, name), s in symbol.inlined.items()]
            pending += [(name, s) for s in symbol.other_versions]
