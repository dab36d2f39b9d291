"""Turns chunks into a map, and maps into chunks."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from . import plugin_pb2 as pb
from .heap import HeapDecoder, HeapEncoder
from .model import BinaryID, Callers, Function, Map, Position, Stack, Symbol
from .tables import binary_id, binary_row, extend, rows, to_bytes, to_text

NAME_LISTS = ("listed", "call_target_names", "mem_op_size_names", "vtable_names")
SITE_KINDS = ("call_targets", "mem_op_sizes", "vtables")
SYMBOL_COLUMNS = "name depth offset discriminator total head checksum attributes num_callers num_counts num_targets"
TARGET_COLUMNS = "name count offset discriminator"
OFFSET_TABLES = ("hits", "not_taken")
PAIR_TABLES = {"ranges": "first last", "branches": "source target", "mispredicted": "source target"}
ROWS_PER_CHUNK = 50_000
MAX_COUNT = 2**64 - 1
MAX_COUNTER = MAX_COUNT - 2


class Decoder:
    """Builds a map from the chunks that profconv sends, where no key repeats."""

    def __init__(self) -> None:
        self.map = Map()
        self.names: list[str] = []
        self.binaries: list[BinaryID] = []
        self.path: list[Symbol] = []
        self.recording = self.map
        self.heap = HeapDecoder(self.map, self.names)

    def add(self, chunk: Any) -> None:
        self.names += map(to_text, chunk.names)
        self.map.sample_kind.MergeFrom(chunk.sample_kind)
        self.map.counter_kind.MergeFrom(chunk.counter_kind)
        for field in NAME_LISTS:
            names = (self.names[index] for index in getattr(chunk, field))
            getattr(self.map, field).extend(names)
        for field in ("traces", "build_ids"):
            getattr(self.map, field).extend(getattr(chunk, field))
        self.map.functions += map(self.function, chunk.functions)
        self.symbols(chunk.symbols)
        self.addresses(chunk)
        self.stacks(chunk.stacks)
        self.heap.add(chunk)
        self.map.provenance.MergeFrom(chunk.provenance)

    def symbols(self, table: Any) -> None:
        callers = rows(table.callers, "name offset discriminator")
        counts = rows(table.counts, "count offset discriminator")
        targets, vtables = rows(table.targets, TARGET_COLUMNS), rows(table.vtables, TARGET_COLUMNS)
        for row in rows(table, SYMBOL_COLUMNS + " num_vtables"):
            name, depth, site = self.names[row[0]], row[1], Position(*row[2:4])
            num_callers, num_counts, num_targets, num_vtables = row[8:]
            symbol = Symbol(row[4], row[5], row[6], row[7])
            for count, *at in islice(counts, num_counts):
                symbol.counts[Position(*at)] = count
            for target, count, *at in islice(targets, num_targets):
                symbol.targets[Position(*at), self.names[target]] = count
            for vtable, count, *at in islice(vtables, num_vtables):
                symbol.vtables[Position(*at), self.names[vtable]] = count
            if depth > 0:
                first = self.path[depth - 1].inlined.setdefault((site, name), symbol)
            else:
                frames = islice(callers, num_callers)
                context = tuple((self.names[i], Position(*at)) for i, *at in frames)
                first = self.map.roots.setdefault((context, name), symbol)
            if first is not symbol:
                first.other_versions.append(symbol)
            self.path[depth:] = [symbol]

    def function(self, row: Any) -> Function:
        name = self.names[row.name]
        function = Function(name, row.hash, list(row.counts), row.bitmap, row.pseudo, uniform=row.uniform)
        for kind in SITE_KINDS:
            table = getattr(row, kind)
            values = ((value, n) for value, n in rows(table.values, "value count"))
            function.sites[kind] = [list(islice(values, n)) for n in table.num_values]
        return function

    def addresses(self, chunk: Any) -> None:
        if chunk.HasField("recording"):
            if self.recording.events or self.recording.binaries or self.recording.stacks:
                self.recording = Map()
                self.map.other_recordings.append(self.recording)
            self.recording.period = chunk.recording.period
        m = self.recording
        m.events.extend(chunk.events)
        for row in chunk.binaries:
            self.binaries.append(binary_id(row))
            m.binary(self.binaries[-1])
        for field in OFFSET_TABLES:
            for table in getattr(chunk, field):
                counts = getattr(m.binary(self.binaries[table.binary - 1]), field)
                counts.update({offset: n for n, offset in rows(table, "count offset")})
        for field, columns in PAIR_TABLES.items():
            for table in getattr(chunk, field):
                pairs = getattr(m.binary(self.binaries[table.binary - 1]), field)
                pairs.update({(a, b): n for n, a, b in rows(table, "count " + columns)})

    def stacks(self, table: Any) -> None:
        places = (
            (self.binaries[number - 1] if number else None, offset)
            for offset, number in rows(table.places, "offset binary")
        )
        for n, frames, jumps in rows(table, "count num_frames num_jumps"):
            stack = Stack(frames, tuple(islice(places, frames + 2 * jumps)))
            self.recording.stacks[stack] = n


class Encoder:
    """Sends maps as chunks. Equal keys add up, so profconv gets their merge."""

    def __init__(self, send: Callable[[Any], None]) -> None:
        self.send = send
        self.chunk = pb.Chunk()
        self.size = 0
        self.names: dict[str, int] = {}
        self.binaries: dict[BinaryID | None, int] = {None: 0}
        self.num_binaries = 0
        self.weight = 1
        self.period = 0
        self.heap = HeapEncoder(self)

    def add(self, m: Map, weight: int = 1) -> None:
        self.weight = weight
        self.chunk.sample_kind.CopyFrom(m.sample_kind)
        self.chunk.counter_kind.CopyFrom(m.counter_kind)
        self.chunk.build_ids.extend(m.build_ids)
        for field in NAME_LISTS:
            for name in getattr(m, field):
                getattr(self.chunk, field).append(self.name(name))
                self.end_row(1)
        for (callers, name), symbol in m.roots.items():
            self.root(callers, name, symbol)
        for function in m.functions:
            self.function(function)
        for trace in m.traces:
            self.chunk.traces.add(weight=self.count(trace.weight), guids=trace.guids)
            self.end_row(len(trace.guids))
        for recording in m, *m.other_recordings:
            self.addresses(recording)
        self.heap.add(m)
        if m.provenance.ListFields():
            self.chunk.provenance.CopyFrom(m.provenance)
        self.flush()

    def flush(self) -> None:
        self.send(self.chunk)
        self.chunk, self.size = pb.Chunk(), 0

    def end_row(self, size: int) -> None:
        self.size += size
        if self.size >= ROWS_PER_CHUNK:
            self.flush()

    def count(self, n: int) -> int:
        return min(n * self.weight, MAX_COUNT)

    def name(self, name: str) -> int:
        if name not in self.names:
            self.names[name] = len(self.names)
            self.chunk.names.append(to_bytes(name))
        return self.names[name]

    def binary(self, identity: BinaryID | None) -> int:
        if identity is not None and identity not in self.binaries:
            self.num_binaries += 1
            self.binaries[identity] = self.num_binaries
            self.chunk.binaries.append(binary_row(identity))
        return self.binaries[identity]

    def root(self, callers: Callers, name: str, root: Symbol) -> None:
        # A loop, because trees may be deeper than Python allows recursion to be.
        pending = [(0, Position(0), name, root)]
        while pending:
            depth, site, name, s = pending.pop()
            table = self.chunk.symbols
            frames = [(self.name(n), *at) for n, at in (() if depth else callers)]
            counts = [(self.count(n), *at) for at, n in s.counts.items()]
            targets = [(self.name(callee), self.count(n), *at) for (at, callee), n in s.targets.items()]
            sizes = len(frames), len(counts), len(targets)
            weights = self.count(s.total), self.count(s.head)
            row = (self.name(name), depth, *site, *weights, s.checksum, s.attributes)
            extend(table, SYMBOL_COLUMNS, [row + sizes])
            extend(table.callers, "name offset discriminator", frames)
            extend(table.counts, "count offset discriminator", counts)
            extend(table.targets, TARGET_COLUMNS, targets)
            # A host of version 1 does not know this column, so it starts with the first row that needs it.
            if s.vtables or table.num_vtables:
                table.num_vtables.extend([0] * (len(table.name) - 1 - len(table.num_vtables)) + [len(s.vtables)])
                vtables = [(self.name(vtable), self.count(n), *at) for (at, vtable), n in s.vtables.items()]
                extend(table.vtables, TARGET_COLUMNS, vtables)
            self.end_row(1 + sum(sizes) + len(s.vtables))
            pending += [(depth, site, name, version) for version in s.other_versions]
            for (site, name), callee in reversed(s.inlined.items()):
                pending.append((depth + 1, site, name, callee))

    def function(self, f: Function) -> None:
        weight = 1 if f.pseudo else self.weight
        row = self.chunk.functions.add(name=self.name(f.name), hash=f.hash)
        row.bitmap, row.pseudo, row.uniform = f.bitmap, f.pseudo, f.uniform
        row.counts.extend(min(n * weight, MAX_COUNTER) for n in f.counts)
        for kind, sites in f.sites.items():
            table = getattr(row, kind)
            table.num_values.extend(map(len, sites))
            values = [(value, self.count(n)) for site in sites for value, n in site]
            extend(table.values, "value count", values)
        self.end_row(1 + len(f.counts))

    def addresses(self, m: Map) -> None:
        if m.period or self.period:
            self.flush()
            self.chunk.recording.CopyFrom(pb.Recording(period=m.period))
            self.period, self.binaries = m.period, {None: 0}
        self.chunk.events.extend(m.events)
        for identity, b in m.binaries.items():
            number = self.binary(identity)
            tables: dict[tuple[str, str], Iterator[tuple[int, ...]]] = {}
            for field in OFFSET_TABLES:
                tables[field, "offset"] = ((n, offset) for offset, n in getattr(b, field).items())
            for field, columns in PAIR_TABLES.items():
                tables[field, columns] = ((n, *pair) for pair, n in getattr(b, field).items())
            for (field, columns), unsent in tables.items():
                while batch := list(islice(unsent, ROWS_PER_CHUNK)):
                    table = getattr(self.chunk, field).add(binary=number)
                    weighted = [(self.count(n), *key) for n, *key in batch]
                    extend(table, "count " + columns, weighted)
                    self.end_row(len(batch))
        for (frames, places), n in m.stacks.items():
            row = self.count(n), frames, (len(places) - frames) // 2
            extend(self.chunk.stacks, "count num_frames num_jumps", [row])
            numbered = [(offset, self.binary(b)) for b, offset in places]
            extend(self.chunk.stacks.places, "offset binary", numbered)
            self.end_row(1 + len(places))
