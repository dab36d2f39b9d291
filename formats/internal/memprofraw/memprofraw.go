// Package memprofraw reads what a program built with -fmemory-profile writes.
package memprofraw

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"

	"github.com/profconv/profconv/internal/fileio"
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
	err := parallel.For(ctx, env.Threads(), 2, func(_, task int) (err error) {
		if task == 1 {
			table.Grow(dump.Blocks)
			return dump.EachBlock(func(id uint64, stats *symbolmap.HeapStats) {
				blockIDs = append(blockIDs, id)
				table.Append(stats)
			})
		}
		frames := newFrameCache(dump, a)
		stacks = a.Stacks(dump.Stacks, dump.Addresses, func(yield func([]symbolmap.FrameID) bool) {
			err = dump.EachStack(func(id uint64, addresses []byte) bool {
				stackIDs = append(stackIDs, id)
				return yield(frames.of(addresses))
			})
		})
		return err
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

// frameCache keeps recent addresses in front of a map, which BenchmarkFrames shows to be several times slower.
type frameCache struct {
	dump   *memprof.Dump
	into   *allocations
	all    map[uint64]symbolmap.FrameID
	recent []cached
	shift  int
	stack  []symbolmap.FrameID
}

type cached struct {
	address uint64
	frame   symbolmap.FrameID
	filled  bool
}

func newFrameCache(dump *memprof.Dump, into *allocations) *frameCache {
	size := min(bits.Len(uint(dump.Addresses|1)), 16)
	return &frameCache{dump: dump, into: into, all: map[uint64]symbolmap.FrameID{}, recent: make([]cached, 1<<size), shift: 64 - size}
}

// of returns frames that are valid until the next call. A stack that could not be unwound still counts.
func (c *frameCache) of(addresses []byte) []symbolmap.FrameID {
	stack, recent, shift := c.stack[:0], c.recent, c.shift&63
	for ; len(addresses) >= 8; addresses = addresses[8:] {
		address := binary.LittleEndian.Uint64(addresses)
		slot := &recent[address*0x9e3779b97f4a7c15>>shift]
		if slot.address != address || !slot.filled {
			*slot = cached{address, c.frame(address), true}
		}
		stack = append(stack, slot.frame)
	}
	if len(stack) == 0 {
		stack = append(stack, c.into.Intern(memprof.Unknown))
	}
	c.stack = stack
	return stack
}

func (c *frameCache) frame(address uint64) symbolmap.FrameID {
	frame, found := c.all[address]
	if !found {
		frame = c.into.Intern(c.dump.Place(address))
		c.all[address] = frame
	}
	return frame
}
