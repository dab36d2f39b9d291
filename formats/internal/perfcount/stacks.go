package perfcount

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math"

	"github.com/profconv/profconv/symbolmap"
)

func (c *Counter) addStack(frames []uint64, path []branchRecord, n uint64) {
	key := binary.LittleEndian.AppendUint32(c.key[:0], uint32(len(frames)))
	for _, frame := range frames {
		key = appendAddress(key, c.resolve(frame))
	}
	for _, s := range path {
		key = appendAddress(appendAddress(key, s.from), s.to)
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
	c.stackIndex[hash], c.stacks, c.keys = len(c.stacks), append(c.stacks, packedStack{c.keys[:size], n}), c.keys[size:]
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
		return binary.LittleEndian.AppendUint32(key, uint32(p)|uint32(p.region())<<shortOffsetBits)
	}
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(key, longAddress), uint64(p))
}

func cutAddress(key []byte) (address, []byte) {
	if short := binary.LittleEndian.Uint32(key); short != longAddress {
		return address(short>>shortOffsetBits)<<regionShift | address(short&(1<<shortOffsetBits-1)), key[4:]
	}
	return address(binary.LittleEndian.Uint64(key[4:])), key[12:]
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
	for len(key) > 0 {
		from, key = cutAddress(key)
		to, key = cutAddress(key)
		stack.Jumps = append(stack.Jumps, symbolmap.Jump{From: t.inBinary(from), To: t.inBinary(to)})
	}
}
