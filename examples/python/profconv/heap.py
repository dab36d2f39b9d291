"""The tables of heap profiles."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Any

from .model import BinaryID, HeapAddress, HeapFrame, HeapSite, HeapStats, Map
from .tables import binary_id, binary_row, extend, rows

if TYPE_CHECKING:
    from .codec import Encoder

PARTS = ("heap", "heap_addresses")
TAGS = range(1, 26)
SUMMED_TAGS = (1, 2, 5, 10, 15, 16, 17, 18, 20, 23)

Frame = HeapFrame | HeapAddress


class HeapDecoder:
    def __init__(self, m: Map, names: list[str]) -> None:
        self.map, self.names = m, names
        self.binaries: list[BinaryID] = []
        self.frames: dict[str, list[Frame]] = {part: [] for part in PARTS}
        self.stacks: dict[str, list[tuple[Frame, ...]]] = {part: [()] for part in PARTS}

    def add(self, chunk: Any) -> None:
        heap, raw = chunk.heap, chunk.heap_addresses
        for function, offset, column, inlined in rows(heap.frames, "function offset column inlined"):
            self.frames["heap"].append(HeapFrame(function, offset, column, bool(inlined)))
        self.binaries += map(binary_id, raw.binaries)
        for offset, number in rows(raw.frames, "offset binary"):
            self.frames["heap_addresses"].append(HeapAddress(self.binaries[number - 1], offset))
        for part in PARTS:
            piece, stacks = getattr(chunk, part), self.stacks[part]
            for frame, callers in rows(piece.stacks, "frame callers"):
                stacks.append((self.frames[part][frame], *stacks[callers]))
            self.allocations(part, piece.allocations)
        callees = iter(heap.call_sites.callees)
        for stack, owner, n in rows(heap.call_sites, "stack owner num_callees"):
            self.map.call_sites[HeapSite(self.stacks["heap"][stack], owner)] = list(islice(callees, n))
        self.map.heap_names += (self.names[index] for index in heap.names)
        self.map.data_accesses.extend(heap.data_accesses)

    def allocations(self, part: str, table: Any) -> None:
        columns = {field.tag: field.values for field in table.fields}
        histograms = iter(table.histograms)
        for i, (stack, owner, known, size) in enumerate(rows(table, "stack owner known histogram_size")):
            fields = {tag: columns[tag][i] if columns.get(tag) else 0 for tag in TAGS if known >> tag & 1}
            site = HeapSite(self.stacks[part][stack], owner)
            getattr(self.map, part)[site] = HeapStats(fields, list(islice(histograms, size)))


class HeapEncoder:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self.binaries: dict[BinaryID, int] = {}
        self.frames: dict[str, dict[Frame, int]] = {part: {} for part in PARTS}
        self.stacks: dict[str, dict[tuple[int, int], int]] = {part: {} for part in PARTS}

    def add(self, m: Map) -> None:
        e = self.encoder
        for part in PARTS:
            for site, stats in getattr(m, part).items():
                self.allocation(part, site, stats)
        for site, callees in m.call_sites.items():
            row = self.stack("heap", site), site.owner, len(callees)
            extend(e.chunk.heap.call_sites, "stack owner num_callees", [row])
            e.chunk.heap.call_sites.callees.extend(callees)
            e.end_row(len(site.frames) + len(callees))
        for name in m.heap_names:
            e.chunk.heap.names.append(e.name(name))
            e.end_row(1)
        for access in m.data_accesses:
            e.chunk.heap.data_accesses.append(access)
            e.chunk.heap.data_accesses[-1].count = e.count(access.count)
            e.end_row(1 + len(access.locations))

    def allocation(self, part: str, site: HeapSite, stats: HeapStats) -> None:
        e = self.encoder
        table = getattr(e.chunk, part).allocations
        row = self.stack(part, site), site.owner, sum(1 << tag for tag in stats.fields), len(stats.histogram)
        extend(table, "stack owner known histogram_size", [row])
        table.histograms.extend(map(e.count, stats.histogram))
        for tag in TAGS:
            if len(table.fields) < tag:
                table.fields.add(tag=tag)
            value = stats.fields.get(tag, 0)
            table.fields[tag - 1].values.append(e.count(value) if tag in SUMMED_TAGS else value)
        e.end_row(len(TAGS) + len(site.frames) + len(stats.histogram))

    def stack(self, part: str, site: HeapSite) -> int:
        stacks, stack = self.stacks[part], 0
        for frame in reversed(site.frames):
            row = self.frame(part, frame), stack
            if row not in stacks:
                stacks[row] = len(stacks) + 1
                extend(getattr(self.encoder.chunk, part).stacks, "frame callers", [row])
            stack = stacks[row]
        return stack

    def frame(self, part: str, frame: Frame) -> int:
        frames, piece = self.frames[part], getattr(self.encoder.chunk, part)
        if frame not in frames:
            frames[frame] = len(frames)
            if isinstance(frame, HeapFrame):
                extend(piece.frames, "function offset column inlined", [tuple(map(int, frame))])
            else:
                if frame.binary not in self.binaries:
                    self.binaries[frame.binary] = len(self.binaries) + 1
                    piece.binaries.append(binary_row(frame.binary))
                extend(piece.frames, "offset binary", [(frame.offset, self.binaries[frame.binary])])
        return frames[frame]
