package llvmtext

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// Source is an instrumented profile with what LLVM's reports take from its file, and a map does not keep:
// the order of functions, traces and build ids, and the version as it is written.
type Source struct {
	*symbolmap.Counters
	functions []*symbolmap.Function
	// absent are the functions of the map that the file lacks.
	absent   map[*symbolmap.Function]bool
	traces   []symbolmap.Trace
	buildIDs []string
	version  uint64
	indexed  bool
}

// identity is how raw files know a function.
type identity struct{ guid, hash uint64 }

// named is how the other files do.
type named struct {
	name string
	hash uint64
}

// places says where in a file each function is first mentioned.
type places[K comparable] struct {
	// numbers has the index in at of each function.
	numbers map[K]int32
	at      []int
}

const unplaced = -1

func (p places[K]) note(key K, at int) {
	if i, found := p.numbers[key]; found && p.at[i] == unplaced {
		p.at[i] = at
	}
}

func newPlaces[K comparable](functions []*symbolmap.Function, at []int, key func(*symbolmap.Function) K) places[K] {
	p := places[K]{make(map[K]int32, len(functions)), at}
	for i, f := range functions {
		p.numbers[key(f)] = int32(i)
	}
	return p
}

func identify(f *symbolmap.Function) identity { return identity{instrprof.NameHash(f.Name), f.Hash} }

func name(f *symbolmap.Function) named { return named{f.Name, f.Hash} }

// NewSource takes a profile with the file and the format that it was read from. The reader has checked
// the file, so it is only searched. Without a file, or with a compressed one, the order is that of the map.
func NewSource(c *symbolmap.Counters, format string, file []byte) *Source {
	s := &Source{Counters: c, functions: slices.Collect(c.Functions()), buildIDs: c.BuildIDs(), indexed: format == "instr-indexed"}
	placed := slices.Repeat([]int{unplaced}, len(s.functions))
	switch {
	case format == "instr-text":
		searchText(file, newPlaces(s.functions, placed, name))
		s.traces = tracesOfText(file)
	case len(file) < 16:
	case s.indexed && string(file[1:7]) == "lprofi":
		s.version = uint64(binary.LittleEndian.Uint32(file[8:]))
		searchIndexed(file, s.functions, placed)
		if c.Kind&symbolmap.Temporal != 0 && s.version >= instrprof.WithTraces {
			s.traces = tracesOfIndexed(file)
		}
	case format == "instr-raw" && (string(file[1:6]) == "lprof" || string(file[2:7]) == "forpl"):
		target := instrprof.Target{BigEndian: file[0] == 0xff}
		s.version = target.U64(file[8:])
		found := newPlaces(s.functions, placed, identify)
		// A record starts with these two words, and is aligned.
		for at := 0; at+16 <= len(file); at += 8 {
			found.note(identity{target.U64(file[at:]), target.U64(file[at+8:])}, at)
		}
		// What has no record stands in for the counters of a profile that needs its binary.
		s.absent = map[*symbolmap.Function]bool{}
		for i, f := range s.functions {
			if placed[i] == unplaced {
				s.absent[f] = true
			}
		}
	}
	if sorted := slices.Collect(c.Traces()); len(s.traces) != len(sorted) {
		s.traces = sorted
	}
	s.functions = slices.DeleteFunc(inOrder(s.functions, placed), func(f *symbolmap.Function) bool { return s.absent[f] })
	placed = make([]int, len(s.buildIDs))
	for i := 0; i < len(placed) && len(placed) > 1; i++ {
		plain, _ := hex.DecodeString(s.buildIDs[i]) // the map is valid
		placed[i] = bytes.Index(file, plain)
	}
	s.buildIDs = inOrder(s.buildIDs, placed)
	return s
}

// TracesInOrder returns the traces as the file has them.
func (s *Source) TracesInOrder() []symbolmap.Trace { return s.traces }

func tracesOfIndexed(file []byte) []symbolmap.Trace {
	const tracesOffsetAt = 56
	c := cursor.New("the traces", file)
	c.Seek(tracesOffsetAt)
	c.Seek(c.U64())
	traces, _ := instrprof.ReadTraces(&c)
	return traces
}

func tracesOfText(file []byte) (traces []symbolmap.Trace) {
	lines := textio.NewScanner(bytes.NewReader(file))
	next := func() string {
		for lines.Scan() {
			if line := strings.TrimSpace(string(lines.Line())); !strings.HasPrefix(line, "#") {
				return line
			}
		}
		return ""
	}
	number := func() uint64 { n, _ := strconv.ParseUint(next(), 0, 64); return n }
	for strings.HasPrefix(next(), ":") {
		if !strings.EqualFold(strings.TrimSpace(string(lines.Line())), instrprof.TracesFlag) {
			continue
		}
		for n, _ := number(), number(); n > 0 && len(traces) < len(file); n-- {
			trace := symbolmap.Trace{Weight: number()}
			for name := range strings.SplitSeq(next(), ",") {
				if name = strings.TrimSpace(name); name != "" {
					trace.Functions = append(trace.Functions, symbolmap.GUID(name))
				}
			}
			traces = append(traces, trace)
		}
	}
	return traces
}

// inOrder returns items by their places. Those with the same place keep their order.
func inOrder[T any](items []T, places []int) []T {
	order, sorted := make([]int32, len(items)), make([]T, len(items))
	for i := range order {
		order[i] = int32(i)
	}
	weight.SortHeaviest(order, func(i int32) uint64 { return ^uint64(places[i] - unplaced) })
	for i, from := range order {
		sorted[i] = items[from]
	}
	return sorted
}

// searchText looks for a name that a hash follows.
func searchText(file []byte, p places[named]) {
	var previous string
	lines := textio.NewScanner(bytes.NewReader(file))
	for at := 0; lines.Scan(); at++ {
		line := strings.TrimSpace(string(lines.Line()))
		if strings.HasPrefix(line, "#") {
			continue
		}
		if hash, err := strconv.ParseUint(line, 0, 64); err == nil {
			p.note(named{previous, hash}, at)
		}
		previous = line
	}
}

// searchIndexed walks the chains of the hash table.
func searchIndexed(file []byte, functions []*symbolmap.Function, placed []int) {
	lastOfName := make(map[string]int32, len(functions))
	for i, f := range functions {
		lastOfName[f.Name] = int32(i)
	}
	const tableOffsetAt = 32
	table := cursor.New("the table", file)
	table.Seek(tableOffsetAt)
	table.Seek(table.U64())
	buckets, _ := table.U64(), table.U64()
	for range table.Count(buckets, 8) {
		chain, start := cursor.New("a chain", file), table.U64()
		if start == 0 {
			continue
		}
		chain.Seek(start)
		for range chain.U16() {
			_, nameSize, dataSize := chain.U64(), chain.U64(), chain.U64()
			name, at, data := chain.Bytes(nameSize), chain.Offset(), chain.Bytes(dataSize)
			last, found := lastOfName[string(name)]
			if !found {
				continue
			}
			first := last
			for first > 0 && functions[first-1].Name == functions[last].Name {
				first--
			}
			searchItem(data, at, functions[first:last+1], placed[first:last+1])
		}
	}
}

// searchItem finds the hashes of the functions of one name in its data, which starts at an offset.
func searchItem(data []byte, offset int, functions []*symbolmap.Function, placed []int) {
	for at, left := 0, len(functions); at+8 <= len(data) && left > 0; at += 8 {
		i, found := slices.BinarySearchFunc(functions, binary.LittleEndian.Uint64(data[at:]),
			func(f *symbolmap.Function, hash uint64) int { return cmp.Compare(f.Hash, hash) })
		if found && placed[i] == unplaced {
			placed[i], left = offset+at, left-1
		}
	}
}
