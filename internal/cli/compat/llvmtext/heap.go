package llvmtext

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// RawHeap is a raw heap profile as show --memory lists it: in the file's order, with stacks of equal frames kept apart.
type RawHeap struct {
	// Addresses are the distinct ones of all stacks.
	Addresses []symbolmap.HeapAddress

	first  *memprof.Dump
	blocks []*rawBlock
}

type rawBlock struct {
	stats symbolmap.HeapStats
	// calls are indexes of addresses.
	calls []int
}

// NewRawHeap adds up the blocks that have one stack in the dumps of a file.
func NewRawHeap(dumps []*memprof.Dump) (*RawHeap, error) {
	r := &RawHeap{first: dumps[0]}
	indexes, byStack := map[symbolmap.HeapAddress]int{}, map[string]*rawBlock{}
	for _, dump := range dumps {
		stacks := map[uint64][]int{}
		stacksErr := dump.EachStack(func(id uint64, addresses []byte) bool {
			stacks[id] = []int{}
			for address := range slices.Chunk(addresses, 8) {
				at := dump.Place(binary.LittleEndian.Uint64(address))
				if _, found := indexes[at]; !found {
					indexes[at], r.Addresses = len(r.Addresses), append(r.Addresses, at)
				}
				stacks[id] = append(stacks[id], indexes[at])
			}
			return true
		})
		var missing error
		blocksErr := dump.EachBlock(func(id uint64, stats *symbolmap.HeapStats) {
			if stacks[id] == nil {
				missing = memprof.MissingStack(id)
			}
			key := fmt.Sprint(id, stacks[id])
			if byStack[key] == nil {
				byStack[key] = &rawBlock{calls: stacks[id]}
				r.blocks = append(r.blocks, byStack[key])
			}
			byStack[key].stats.Add(stats)
		})
		if err := cmp.Or(stacksErr, blocksErr, missing); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// rawRecord has blocks and addresses by index.
type rawRecord struct {
	guid          uint64
	blocks, calls []int
}

// file drops the addresses that have no chain. LLVM lists first the functions that allocate, each list in the order of appearance.
func (r *RawHeap) file(chains [][]symbolmap.HeapFrame) (records []*rawRecord) {
	byGUID, seen := map[uint64]*rawRecord{}, map[[2]uint64]bool{}
	of := func(guid uint64) *rawRecord {
		if byGUID[guid] == nil {
			byGUID[guid] = &rawRecord{guid: guid}
			records = append(records, byGUID[guid])
		}
		return byGUID[guid]
	}
	r.blocks = slices.DeleteFunc(r.blocks, func(b *rawBlock) bool {
		b.calls = slices.DeleteFunc(slices.Clone(b.calls), func(call int) bool { return len(chains[call]) == 0 })
		return len(b.calls) == 0
	})
	for i, b := range r.blocks {
		for _, frame := range chains[b.calls[0]] {
			of(frame.Function).blocks = append(of(frame.Function).blocks, i)
		}
	}
	for _, b := range r.blocks {
		for depth, call := range b.calls {
			for i, frame := range chains[call] {
				if key := [2]uint64{frame.Function, uint64(call)}; depth+i > 0 && !seen[key] {
					seen[key], of(frame.Function).calls = true, append(of(frame.Function).calls, call)
				}
			}
		}
	}
	return records
}

// summarize counts stacks of equal frames once, as LLVM does.
func (r *RawHeap) summarize(chains [][]symbolmap.HeapFrame, records []*rawRecord, thresholds memprof.Thresholds) memprof.Summary {
	all := memprof.Records{Heap: &symbolmap.Heap{}, List: make([]memprof.Record, 1)}
	all.Get = func(block int, field symbolmap.HeapField) (uint64, bool) { return r.blocks[block].stats.Get(field) }
	for _, record := range records {
		for _, i := range record.blocks {
			var stack symbolmap.StackID
			for _, call := range slices.Backward(r.blocks[i].calls) {
				for _, frame := range slices.Backward(chains[call]) {
					stack = all.Heap.Push(stack, all.Heap.Intern(frame))
				}
			}
			all.List[0].Allocations = append(all.List[0].Allocations, memprof.Allocation{Stack: stack, Block: uint32(i)})
		}
	}
	return all.Summarize(thresholds)
}

// Write takes the inline chain of each address, and the names of their functions.
func (r *RawHeap) Write(w io.Writer, chains [][]symbolmap.HeapFrame, names *symbolmap.Heap, thresholds memprof.Thresholds) error {
	out, records := bufio.NewWriter(w), r.file(chains)
	allocating, listed := 0, 0
	for _, record := range records {
		allocating, listed = allocating+min(len(record.blocks), 1), listed+len(record.blocks)
	}
	out.WriteString(r.summarize(chains, records, thresholds).Comment())
	fmt.Fprintf(out, "MemprofProfile:\n  Summary:\n    Version: %d\n    NumSegments: %d\n    NumMibInfo: %d\n    NumAllocFunctions: %d\n    NumStackOffsets: %d\n  Segments:\n",
		r.first.Version, len(r.first.Segments), listed, allocating, len(r.blocks))
	for _, s := range r.first.Segments {
		fmt.Fprintf(out, "  -\n    BuildId: %s\n    Start: 0x%X\n    End: 0x%X\n    Offset: 0x%X\n", cmp.Or(s.BuildID, "<None>"), s.Start, s.End, s.Bias)
	}
	out.WriteString("  Records:\n")
	printChain := func(before string, call int) {
		for _, f := range chains[call] {
			fmt.Fprintf(out, "%s      -\n        Function: %d\n        SymbolName: %s\n        LineOffset: %d\n        Column: %d\n        Inline: %d\n",
				before, f.Function, textio.Printable(names.Name(f.Function)), f.Offset, f.Column, map[bool]int{true: 1}[f.Inlined])
		}
	}
	for _, record := range records {
		if fmt.Fprintf(out, "  -\n    FunctionGUID: %d\n", record.guid); len(record.blocks) > 0 {
			out.WriteString("    AllocSites:\n")
		}
		for _, i := range record.blocks {
			out.WriteString("    -\n      Callstack:\n")
			for _, call := range r.blocks[i].calls {
				printChain("", call)
			}
			printBlock(out, &r.blocks[i].stats)
		}
		if len(record.calls) > 0 {
			out.WriteString("    CallSites:\n")
		}
		for _, call := range record.calls {
			printChain("    -\n", call)
		}
	}
	return out.Flush()
}

func printBlock(out *bufio.Writer, stats *symbolmap.HeapStats) {
	values := maps.Collect(stats.Fields())
	values[memprof.HistogramSize] = uint64(len(stats.Histogram))
	out.WriteString("      MemInfoBlock:\n")
	for _, field := range memprof.FullSchema() {
		fmt.Fprintf(out, "        %s: %d\n", memprof.Fields[field].Name, values[field])
	}
	if len(stats.Histogram) > 0 {
		out.WriteString("        AccessHistogramValues:")
		for _, n := range stats.Histogram {
			fmt.Fprint(out, " ", n)
		}
		out.WriteString("\n")
	}
}
