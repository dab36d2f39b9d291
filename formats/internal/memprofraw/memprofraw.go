// Package memprofraw reads what a program built with -fmemory-profile writes.
package memprofraw

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// reportMagic starts the report for people that the profiler can print instead.
const reportMagic = "Recorded MIBs (incl. live on exit):"

// Plugin returns the format memprof-raw.
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name: "memprof-raw",
		Doc:  "the heap profile of a program built with clang's -fmemory-profile (memprof.profraw.PID); reads versions 3 to 5",
		Detect: func(head []byte) bool {
			return bytes.Contains(head, []byte(memprof.RawMagic)) || bytes.HasPrefix(head, []byte(reportMagic))
		},
		Read: plugins.ReadEach(read),
	}
}

func read(ctx context.Context, env *plugins.Env, input plugins.Input, r io.Reader) (m *symbolmap.Map, err error) {
	file := &fileio.Mapped{}
	if input.Path != "" {
		file, err = fileio.Map(input.Path)
	} else {
		file.Data, err = io.ReadAll(r)
	}
	if err != nil {
		return nil, fileio.Cause(err)
	}
	defer file.Close()
	if bytes.HasPrefix(file.Data, []byte(reportMagic)) {
		return nil, errors.New("it is the heap profiler's report as text, which has no build ids; run the program without print_text in MEMPROF_OPTIONS")
	}
	dumps, err := memprof.Dumps(file.Data)
	if err != nil {
		return nil, err
	}
	m = &symbolmap.Map{}
	for _, dump := range dumps {
		var part symbolmap.Map
		if err := readDump(ctx, env, dump, &part.HeapAddresses); err != nil {
			return nil, err
		}
		if err := m.Merge(&part); err != nil {
			return nil, err
		}
		env.Version(dump.Version)
	}
	if segments := dumps[0].Segments; len(segments) > 0 && segments[0].BuildID == "" {
		env.Warnf("no-build-id", 1, "the program of %s has no build id, so its frames cannot be symbolized; link it with -Wl,--build-id, and run it again", input.Name)
	}
	return m, nil
}

type allocations = symbolmap.Allocations[symbolmap.HeapAddress]

func readDump(ctx context.Context, env *plugins.Env, dump *memprof.Dump, a *allocations) error {
	var table symbolmap.HeapTable
	var stacks []symbolmap.StackID
	blockIDs, stackIDs := make([]uint64, 0, dump.Blocks), make([]uint64, 0, dump.Stacks)
	err := parallel.Tasks(ctx, env.Threads(), func() (err error) {
		frames := newFrameTable(dump, a)
		stacks = a.Stacks(dump.Stacks, dump.Addresses, env.Threads(), func(yield func([]symbolmap.FrameID) bool) {
			err = dump.EachStack(func(id uint64, addresses []byte) bool {
				stackIDs = append(stackIDs, id)
				return yield(frames.of(addresses))
			})
		})
		return err
	}, func() error {
		table.Grow(dump.Blocks)
		return dump.EachBlock(func(id uint64, stats *symbolmap.HeapStats) {
			blockIDs = append(blockIDs, id)
			table.Append(stats)
		})
	})
	// The profiler writes both lists in one order, but the format does not promise it.
	if err == nil && !slices.Equal(blockIDs, stackIDs) {
		stacks, err = matchStacks(blockIDs, stackIDs, stacks)
	}
	if err == nil {
		a.AddTable(stacks, &table)
	}
	return err
}

func matchStacks(blockIDs, stackIDs []uint64, stacks []symbolmap.StackID) ([]symbolmap.StackID, error) {
	byID, matched := make(map[uint64]symbolmap.StackID, len(stacks)), make([]symbolmap.StackID, len(blockIDs))
	for i, id := range stackIDs {
		byID[id] = stacks[i]
	}
	for i, id := range blockIDs {
		if matched[i] = byID[id]; matched[i] == 0 {
			return nil, memprof.MissingStack(id)
		}
	}
	return matched, nil
}

// frameTable finds the frames of addresses by open addressing, several times faster than a Go map: see BenchmarkFrames.
type frameTable struct {
	dump  *memprof.Dump
	into  *allocations
	slots []slot // a power of two, and at most a quarter full
	used  int
	stack []symbolmap.FrameID
}

type slot struct {
	address uint64
	frame   symbolmap.FrameID
	filled  bool
}

func newFrameTable(dump *memprof.Dump, into *allocations) *frameTable {
	return &frameTable{dump: dump, into: into, slots: make([]slot, 64)}
}

// slotOf returns the slot that has an address, or else the free one that it belongs in.
func slotOf(slots []slot, address uint64) *slot {
	for i := address * 0x9e3779b97f4a7c15 >> 32; ; i++ {
		if s := &slots[i&uint64(len(slots)-1)]; s.address == address || !s.filled {
			return s
		}
	}
}

// of returns frames that are valid until the next call. A stack that could not be unwound still counts.
func (t *frameTable) of(addresses []byte) []symbolmap.FrameID {
	if len(addresses) == 0 {
		return []symbolmap.FrameID{t.into.Intern(memprof.Unknown)}
	}
	t.stack = slices.Grow(t.stack[:0], len(addresses)/8)
	stack := t.stack[:len(addresses)/8]
	for i := range stack {
		address := binary.LittleEndian.Uint64(addresses[8*i:])
		s := slotOf(t.slots, address)
		if !s.filled {
			s = t.add(address)
		}
		stack[i] = s.frame
	}
	return stack
}

func (t *frameTable) add(address uint64) *slot {
	if t.used++; 4*t.used > len(t.slots) {
		old := t.slots
		t.slots = list.Zeros[slot](2 * len(old))
		for _, s := range old {
			if s.filled {
				*slotOf(t.slots, s.address) = s
			}
		}
	}
	s := slotOf(t.slots, address)
	*s = slot{address, t.into.Intern(t.dump.Place(address)), true}
	return s
}
