package symbolmap

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strings"
)

// Address is a place in a binary. The zero value is a place that no known binary covers.
type Address struct {
	Binary *Binary
	Offset uint64
}

// Jump is an LBR entry: one taken branch of a branch stack.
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
	if len(a.stacks) == 0 {
		a.numberInOrder()
	}
	key := stack.encode(make([]byte, 0, 1024))
	a.longAddresses = a.longAddresses || len(key) > frameCountSize+shortSize*(len(stack.Frames)+2*len(stack.Jumps))
	a.stacks = appendDoubling(a.stacks, stackCount{string(key), n})
	a.boundStacks()
}

// boundStacks lets memory follow the distinct stacks.
func (a *Addresses) boundStacks() {
	if len(a.stacks) > max(2*a.sortedStacks, 1<<16) {
		a.compactStacks()
	}
}

// addStacks follows the adding of the binaries. Where those have the same numbers, so have the keys.
func (a *Addresses) addStacks(other *Addresses) {
	if len(a.stacks) == 0 && len(other.stacks) > 0 {
		a.numberInOrder()
	}
	if !slices.ContainsFunc(other.binaries, func(b *Binary) bool { return a.byID[b.id].index != b.index }) {
		a.stacks, a.longAddresses = append(a.stacks, other.stacks...), a.longAddresses || other.longAddresses
		a.boundStacks()
		return
	}
	var stack Stack
	for _, counted := range other.stacks {
		stack.decode(counted.key, other.binaries)
		stack.eachAddress(func(address *Address) {
			if address.Binary != nil {
				address.Binary = a.byID[address.Binary.id]
			}
		})
		a.AddStack(stack, counted.n)
	}
}

// numberInOrder lets keys sort as plain bytes, unless further binaries come. No key may hold the old numbers.
func (a *Addresses) numberInOrder() {
	sortBinaries(a.binaries)
	for i, b := range a.binaries {
		b.index = i
	}
}

type stackCount struct {
	key string
	n   uint64
}

// NumStacks returns the number of distinct stacks.
func (a *Addresses) NumStacks() int {
	a.compactStacks()
	return len(a.stacks)
}

// Stacks yields the distinct stacks and their counts. It reuses the slices from one stack to the next.
func (a *Addresses) Stacks() iter.Seq2[Stack, uint64] {
	return func(yield func(Stack, uint64) bool) {
		a.StacksBetween(0, a.NumStacks())(yield)
	}
}

// StacksBetween yields those of [Addresses.Stacks] from one index up to another, so that goroutines can share the work.
func (a *Addresses) StacksBetween(start, end int) iter.Seq2[Stack, uint64] {
	return func(yield func(Stack, uint64) bool) {
		a.compactStacks()
		var stack Stack
		for i, counted := range a.stacks[start:end] {
			if i%stacksAhead == 0 {
				fetchKeys(a.stacks[start+i : min(start+i+stacksAhead, end)])
			}
			stack.decode(counted.key, a.binaries)
			if !yield(stack, counted.n) {
				return
			}
		}
	}
}

const stacksAhead = 16

// fetchKeys takes the cache misses of some stacks all at once, as loads that nothing waits for overlap. Its result only keeps them.
//
//go:noinline
func fetchKeys(stacks []stackCount) (sum byte) {
	const line = 64
	for _, s := range stacks {
		for i := 0; i < len(s.key); i += line {
			sum += s.key[i]
		}
	}
	return sum
}

// Views returns the settled recording once for each group of its binaries, with only the stacks that have an address
// in the group. So work on each group takes time for its own stacks alone. Views share the storage of a, and nothing may change either.
func (a *Addresses) Views(groups [][]*Binary) []Addresses {
	a.compactStacks()
	views, byNumber := make([]Addresses, len(groups)), make([][]int, len(a.binaries)+1)
	for i, group := range groups {
		views[i] = *a
		views[i].stacks, views[i].sortedStacks = nil, 0
		for _, b := range group {
			byNumber[b.index+1] = append(byNumber[b.index+1], i)
		}
	}
	latest := make([]int, len(groups))
	for n, counted := range a.stacks {
		var number, previous uint32
		for key := counted.key[frameCountSize:]; key != ""; previous = number {
			if number, _, key = decodeAddress(key); number == previous {
				continue
			}
			for _, i := range byNumber[number] {
				if view := &views[i]; latest[i] <= n {
					view.stacks, view.sortedStacks, latest[i] = append(view.stacks, counted), view.sortedStacks+1, n+1
				}
			}
		}
	}
	return views
}

// compactStacks ranks binaries by identity, because their indexes depend on the order of merging.
func (a *Addresses) compactStacks() {
	if a.sortedStacks == len(a.stacks) {
		return
	}
	ranks := make([]int, len(a.binaries)+1)
	for i, b := range slices.Collect(a.Binaries()) {
		ranks[b.index+1] = i + 1
	}
	compare := func(x, y stackCount) int { return compareStacks(x.key, y.key, ranks) }
	if slices.IsSorted(ranks) && !a.longAddresses {
		compare = func(x, y stackCount) int { return strings.Compare(x.key, y.key) }
	}
	add := func(x *stackCount, y stackCount) { x.n = Add(x.n, y.n) }
	sorted, appended := a.stacks[:a.sortedStacks:a.sortedStacks], a.stacks[a.sortedStacks:]
	a.stacks = mergeSorted(sorted, sortAndCombine(appended, compare, add), compare, add)
	a.sortedStacks = len(a.stacks)
}

func compareStacks(x, y string, ranks []int) int {
	if order := cmp.Compare(uint32At(x), uint32At(y)); order != 0 {
		return order
	}
	x, y = x[frameCountSize:], y[frameCountSize:]
	// Samples of one loop differ only far down, so equal runs without a mark are passed in strides.
	const stride = 12 * shortSize
	for len(x) >= stride && len(y) >= stride && x[:stride] == y[:stride] && !hasMark(x[:stride]) {
		x, y = x[stride:], y[stride:]
	}
	for len(x) >= shortSize && len(y) >= shortSize {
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

func hasMark(addresses string) bool {
	for i := 0; i < len(addresses); i += shortSize {
		if addresses[i] == longMark {
			return true
		}
	}
	return false
}

// A key is the number of frames, then the addresses. An address is the number of its binary, which
// is its index plus one, and its offset: in 1 and 4 bytes if they fit, else after a mark in 4 and 8.
// All are big-endian.
const (
	frameCountSize = 4
	shortSize      = 1 + 4
	longSize       = 1 + 4 + 8
	longMark       = 0xff
)

// encode packs a stack into a third of its size: nearly every sample with branches is distinct.
func (s *Stack) encode(key []byte) []byte {
	key = binary.BigEndian.AppendUint32(key, uint32(len(s.Frames)))
	for _, frame := range s.Frames {
		key = appendAddress(key, frame)
	}
	for i := range s.Jumps {
		from, to := &s.Jumps[i].From, &s.Jumps[i].To
		if b := from.Binary; b != nil && b == to.Binary && b.index+1 < longMark && from.Offset|to.Offset <= math.MaxUint32 {
			number := uint64(b.index + 1)
			key = binary.BigEndian.AppendUint16(binary.BigEndian.AppendUint64(key, number<<56|from.Offset<<24|number<<16|to.Offset>>16), uint16(to.Offset))
		} else {
			key = appendAddress(appendAddress(key, *from), *to)
		}
	}
	return key
}

func appendAddress(key []byte, address Address) []byte {
	if address.Binary == nil {
		return append(key, 0, 0, 0, 0, 0)
	}
	order, number := binary.BigEndian, address.Binary.index+1
	if number < longMark && address.Offset <= math.MaxUint32 {
		return order.AppendUint32(append(key, byte(number)), uint32(address.Offset))
	}
	return order.AppendUint64(order.AppendUint32(append(key, longMark), uint32(number)), address.Offset)
}

func (s *Stack) decode(key string, binaries []*Binary) {
	frames := int(uint32At(key))
	key = key[frameCountSize:]
	s.Frames = slices.Grow(s.Frames[:0], frames)[:frames]
	for i := range s.Frames {
		if key[0] == longMark {
			s.Frames[i], key = cutAddress(key, binaries)
		} else {
			s.Frames[i], key = shortAddress(key, binaries), key[shortSize:]
		}
	}
	jumps, n := slices.Grow(s.Jumps[:0], len(key)/(2*shortSize))[:len(key)/(2*shortSize)], 0
	for ; len(key) >= 2*shortSize; n++ {
		jump, word := &jumps[n], binary.BigEndian.Uint64([]byte(key[:8]))
		// Most jumps stay in one binary, and the place already has it from the stack before.
		if number := uint8(word>>56) - 1; number < longMark-1 && uint8(word>>16)-1 == number {
			if b := binaries[number]; jump.From.Binary != b || jump.To.Binary != b {
				jump.From.Binary, jump.To.Binary = b, b
			}
			jump.From.Offset, jump.To.Offset, key = uint64(uint32(word>>24)), uint64(uint32At(key[shortSize+1:])), key[2*shortSize:]
		} else if key[0] == longMark || key[shortSize] == longMark {
			jump.From, key = cutAddress(key, binaries)
			jump.To, key = cutAddress(key, binaries)
		} else {
			jump.From, jump.To, key = shortAddress(key, binaries), shortAddress(key[shortSize:], binaries), key[2*shortSize:]
		}
	}
	s.Jumps = jumps[:n]
}

// shortAddress is small enough to be inlined, unlike cutAddress.
func shortAddress(key string, binaries []*Binary) Address {
	if key[0] == 0 {
		return Address{}
	}
	return Address{binaries[key[0]-1], uint64(uint32At(key[1:]))}
}

func cutAddress(key string, binaries []*Binary) (Address, string) {
	number, offset, rest := decodeAddress(key)
	if number == 0 {
		return Address{}, rest
	}
	return Address{binaries[number-1], offset}, rest
}

func decodeAddress(key string) (number uint32, offset uint64, rest string) {
	if key[0] != longMark {
		return uint32(key[0]), uint64(uint32At(key[1:])), key[shortSize:]
	}
	return uint32At(key[1:]), uint64(uint32At(key[5:]))<<32 | uint64(uint32At(key[9:])), key[longSize:]
}

func uint32At(key string) uint32 {
	_ = key[3]
	return uint32(key[3]) | uint32(key[2])<<8 | uint32(key[1])<<16 | uint32(key[0])<<24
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
