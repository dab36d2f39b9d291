package symbolmap

import (
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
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
	return slices.SortedFunc(maps.Keys(a.stacks), func(x, y string) int {
		if order := cmp.Compare(x[:frameCountSize], y[:frameCountSize]); order != 0 {
			return order
		}
		for i := frameCountSize; i < len(x) && i < len(y); {
			xBinary, xOffset, next := decodeAddress(x, i)
			yBinary, yOffset, _ := decodeAddress(y, i)
			if xBinary != yBinary || xOffset != yOffset {
				return cmp.Or(cmp.Compare(ranks[xBinary], ranks[yBinary]), cmp.Compare(xOffset, yOffset))
			}
			i = next
		}
		return cmp.Compare(len(x), len(y))
	})
}

const frameCountSize = 4

// encode packs a stack into about a quarter of its size: nearly every sample with branches is distinct.
func (s *Stack) encode(key []byte) []byte {
	key = binary.BigEndian.AppendUint32(key, uint32(len(s.Frames)))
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
		return append(key, 0, 0)
	}
	return binary.AppendUvarint(binary.AppendUvarint(key, uint64(address.Binary.index+1)), address.Offset)
}

func (s *Stack) decode(key string, binaries []*Binary) {
	i := frameCountSize
	next := func() (address Address) {
		var number uint64
		if number, address.Offset, i = decodeAddress(key, i); number > 0 {
			address.Binary = binaries[number-1]
		}
		return address
	}
	s.Frames, s.Jumps = s.Frames[:0], s.Jumps[:0]
	for range binary.BigEndian.Uint32([]byte(key[:frameCountSize])) {
		s.Frames = append(s.Frames, next())
	}
	for i < len(key) {
		s.Jumps = append(s.Jumps, Jump{next(), next()})
	}
}

func decodeAddress(key string, i int) (binaryNumber, offset uint64, next int) {
	binaryNumber, i = decodeUvarint(key, i)
	offset, next = decodeUvarint(key, i)
	return binaryNumber, offset, next
}

func decodeUvarint(key string, i int) (value uint64, next int) {
	for shift := 0; ; shift += 7 {
		b := key[i]
		i++
		value |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			return value, i
		}
	}
}

func (s *Stack) eachAddress(visit func(*Address)) {
	for i := range s.Frames {
		visit(&s.Frames[i])
	}
	for i := range s.Jumps {
		visit(&s.Jumps[i].From)
		visit(&s.Jumps[i].To)
	}
}
