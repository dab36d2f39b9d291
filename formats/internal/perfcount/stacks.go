package perfcount

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"

	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func (c *Counter) addStack(frames []uint64, path []branchRecord, n uint64) {
	key := binary.LittleEndian.AppendUint32(c.key[:0], uint32(len(frames)))
	for _, frame := range frames {
		key = appendAddress(key, c.resolve(frame))
	}
	for i := range path {
		if s := &path[i]; (s.from|s.to)&^(shortRegions>>1<<regionShift|(1<<shortOffsetBits-1)) == 0 {
			key = binary.LittleEndian.AppendUint64(key, uint64(shorten(s.from))|uint64(shorten(s.to))<<32)
		} else {
			key = appendAddress(appendAddress(key, s.from), s.to)
		}
	}
	if c.key = key; c.stackIndex == nil {
		c.stackIndex = map[uint64]int{}
	}
	hash := maphash.Bytes(stackSeed, key)
	if i, found := c.stackIndex[hash]; found && bytes.Equal(c.stacks[i].key, key) {
		c.stacks[i].count = symbolmap.Add(c.stacks[i].count, n)
		return
	}
	if len(c.keys) < len(key) {
		c.keys = make([]byte, max(len(key), min(len(c.stacks)*len(key), keysAtOnce)))
	}
	size := copy(c.keys, key)
	c.stackIndex[hash], c.stacks, c.keys = len(c.stacks), list.Append(c.stacks, packedStack{c.keys[:size], n}), c.keys[size:]
}

const keysAtOnce = 256 << 10

var stackSeed = maphash.MakeSeed()

type packedStack struct {
	key   []byte
	count uint64
}

// An address is packed into four bytes if its region and its offset are small, and else follows a mark in eight.
const (
	shortOffsetBits = 27
	shortRegions    = 1<<(32-shortOffsetBits) - 1
	longAddress     = math.MaxUint32
)

func appendAddress(key []byte, p address) []byte {
	if p&regionMask < 1<<shortOffsetBits && p.region() < shortRegions {
		return binary.LittleEndian.AppendUint32(key, shorten(p))
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(key, longAddress), uint64(p))
}

func shorten(p address) uint32 { return uint32(p) | uint32(p.region())<<shortOffsetBits }

func cutAddress(key []byte) (address, []byte) {
	if short := binary.LittleEndian.Uint32(key); short != longAddress {
		return address(short>>shortOffsetBits)<<regionShift | address(short&(1<<shortOffsetBits-1)), key[4:]
	}
	return address(binary.LittleEndian.Uint64(key[4:])), key[12:]
}

// mapOfStacks takes the stacks out of the counters. Those of each are packed anew and sorted side by side.
func mapOfStacks(ctx context.Context, env *plugins.Env, dsos *dsos, counters []*Counter) (*symbolmap.Map, error) {
	maps := make([]symbolmap.Map, max(len(counters), 1))
	err := parallel.For(ctx, env.Threads(), len(counters), func(_, i int) error {
		c, addresses := counters[i], &maps[i].Addresses
		if len(c.stacks) == 0 {
			return nil
		}
		// Maps with the same binaries merge without another packing.
		var in targets
		for _, other := range counters {
			if all := dsos.targetsOf(other, addresses); other == c {
				in = all
			}
		}
		stacks := c.stacks
		c.stacks, c.stackIndex, c.keys = nil, nil, nil
		var stack symbolmap.Stack
		for j, packed := range stacks {
			in.unpackStack(packed.key, &stack)
			addresses.AddStack(stack, packed.count)
			stacks[j] = packedStack{}
		}
		addresses.NumStacks() // sorts them
		return nil
	})
	for i := 1; i < len(maps) && err == nil; i++ {
		err = maps[0].Merge(&maps[i])
		maps[i] = symbolmap.Map{}
	}
	return &maps[0], err
}

// unpackStack undoes addStack.
func (t targets) unpackStack(key []byte, stack *symbolmap.Stack) {
	frames, key := binary.LittleEndian.Uint32(key), key[4:]
	stack.Frames, stack.Jumps = stack.Frames[:0], stack.Jumps[:0]
	var from, to address
	for range frames {
		from, key = cutAddress(key)
		stack.Frames = append(stack.Frames, t.inBinary(from))
	}
	jumps, n := slices.Grow(stack.Jumps, len(key)/8)[:len(key)/8], 0
	for ; len(key) > 0; n++ {
		from, key = cutAddress(key)
		to, key = cutAddress(key)
		jumps[n].From, jumps[n].To = t.inBinary(from), t.inBinary(to)
	}
	stack.Jumps = jumps[:n]
}
