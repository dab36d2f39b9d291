package symbolmap

import (
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
	"math"
	"slices"
)

// Address is a place in a binary. The zero value is a place that no known binary covers.
type Address struct {
	Binary *Binary
	Offset uint64
}

// Jump is an entry of a branch stack.
type Jump struct{ From, To Address }

// Stack is a sample that has a call stack. Its leaf and its branches are also counted in their binaries.
type Stack struct {
	// Frames is the sampled instruction, then the return addresses from the innermost outwards.
	Frames []Address
	// Jumps is the branch stack, newest first, if the sample has one.
	Jumps []Jump
}

// AddStack counts n samples of a stack, whose binaries must come from a.Binary. It keeps no reference to the slices.
func (a *Addresses) AddStack(stack Stack, n uint64) {
	if a.stacks == nil {
		a.stacks = map[string]uint64{}
	}
	key := string(stack.encode(make([]byte, 0, 1024)))
	a.stacks[key] = Add(a.stacks[key], n)
}

// NumStacks returns the number of distinct stacks.
func (a *Addresses) NumStacks() int { return len(a.stacks) }

// Stacks yields the distinct stacks and their counts. It reuses the slices from one stack to the next.
func (a *Addresses) Stacks() iter.Seq2[Stack, uint64] {
	return func(yield func(Stack, uint64) bool) {
		var stack Stack
		for _, key := range a.sortedStacks() {
			stack.decode(key, a.binaries)
			if !yield(stack, a.stacks[key]) {
				return
			}
		}
	}
}

// sortedStacks ranks binaries by identity, because their indexes depend on the order of merging.
func (a *Addresses) sortedStacks() []string {
	ranks := make([]int, len(a.binaries)+1)
	for i, b := range slices.Collect(a.Binaries()) {
		ranks[b.index+1] = i + 1
	}
	return slices.SortedFunc(maps.Keys(a.stacks), func(x, y string) int { return compareStacks(x, y, ranks) })
}

func compareStacks(x, y string, ranks []int) int {
	if order := cmp.Compare(uint32At(x), uint32At(y)); order != 0 {
		return order
	}
	for x, y = x[frameCountSize:], y[frameCountSize:]; len(x) >= shortSize && len(y) >= shortSize; {
		if x[0] == y[0] && x[0] != longMark && uint32At(x[1:]) == uint32At(y[1:]) {
			x, y = x[shortSize:], y[shortSize:]
			continue
		}
		xNumber, xOffset, xRest := decodeAddress(x)
		yNumber, yOffset, yRest := decodeAddress(y)
		if order := cmp.Or(cmp.Compare(ranks[xNumber], ranks[yNumber]), cmp.Compare(xOffset, yOffset)); order != 0 {
			return order
		}
		x, y = xRest, yRest
	}
	return cmp.Compare(len(x), len(y))
}

// A key is the number of frames, then the addresses. An address is the number of its binary, which
// is its index plus one, and its offset: in 1 and 4 bytes if they fit, else after a mark in 4 and 8.
const (
	frameCountSize = 4
	shortSize      = 1 + 4
	longSize       = 1 + 4 + 8
	longMark       = 0xff
)

// encode packs a stack into a third of its size: nearly every sample with branches is distinct.
func (s *Stack) encode(key []byte) []byte {
	key = binary.LittleEndian.AppendUint32(key, uint32(len(s.Frames)))
	for _, frame := range s.Frames {
		key = appendAddress(key, frame)
	}
	for _, jump := range s.Jumps {
		key = appendAddress(appendAddress(key, jump.From), jump.To)
	}
	return key
}

func appendAddress(key []byte, address Address) []byte {
	if address.Binary == nil {
		return append(key, 0, 0, 0, 0, 0)
	}
	order, number := binary.LittleEndian, address.Binary.index+1
	if number < longMark && address.Offset <= math.MaxUint32 {
		return order.AppendUint32(append(key, byte(number)), uint32(address.Offset))
	}
	return order.AppendUint64(order.AppendUint32(append(key, longMark), uint32(number)), address.Offset)
}

func (s *Stack) decode(key string, binaries []*Binary) {
	frames := uint32At(key)
	key = key[frameCountSize:]
	next := func() (address Address) {
		var number uint32
		if number, address.Offset, key = decodeAddress(key); number > 0 {
			address.Binary = binaries[number-1]
		}
		return address
	}
	s.Frames, s.Jumps = s.Frames[:0], s.Jumps[:0]
	for range frames {
		s.Frames = append(s.Frames, next())
	}
	for len(key) > 0 {
		s.Jumps = append(s.Jumps, Jump{next(), next()})
	}
}

func decodeAddress(key string) (number uint32, offset uint64, rest string) {
	if key[0] != longMark {
		return uint32(key[0]), uint64(uint32At(key[1:])), key[shortSize:]
	}
	return uint32At(key[1:]), uint64(uint32At(key[5:])) | uint64(uint32At(key[9:]))<<32, key[longSize:]
}

func uint32At(key string) uint32 { return binary.LittleEndian.Uint32([]byte(key[:4])) }

func (s *Stack) eachAddress(visit func(*Address)) {
	for i := range s.Frames {
		visit(&s.Frames[i])
	}
	for i := range s.Jumps {
		visit(&s.Jumps[i].From)
		visit(&s.Jumps[i].To)
	}
}
