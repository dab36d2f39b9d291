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
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// Source is an instrumented profile with what LLVM's reports take from its file, and a map does not keep:
// the order of functions, traces and build ids, and the version as it is written.
type Source struct {
	*symbolmap.Counters
	functions []*symbolmap.Function
	traces    []symbolmap.Trace
	buildIDs  []string
	version   uint64
	indexed   bool
}

// identity is how files know a function.
type identity struct{ guid, hash uint64 }

// places says where in a file each function is first mentioned.
type places map[identity]int

const unplaced = -1

func (p places) note(id identity, at int) {
	if p[id] == unplaced {
		p[id] = at
	}
}

func identify(f *symbolmap.Function) identity { return identity{instrprof.NameHash(f.Name), f.Hash} }

// NewSource takes a profile with the file and the format that it was read from. The reader has checked
// the file, so it is only searched. Without a file, or with a compressed one, the order is that of the map.
func NewSource(c *symbolmap.Counters, format string, file []byte) *Source {
	s := &Source{Counters: c, functions: slices.Collect(c.Functions()), buildIDs: c.BuildIDs(), indexed: format == "instr-indexed"}
	found := make(places, len(s.functions))
	for _, f := range s.functions {
		found[identify(f)] = unplaced
	}
	switch {
	case format == "instr-text":
		found.searchText(file)
		s.traces = tracesOfText(file)
	case len(file) < 16:
	case s.indexed && string(file[1:7]) == "lprofi":
		s.version = uint64(binary.LittleEndian.Uint32(file[8:]))
		found.searchIndexed(file, c)
		if c.Kind&symbolmap.Temporal != 0 && s.version >= instrprof.WithTraces {
			s.traces = tracesOfIndexed(file)
		}
	case format == "instr-raw" && (string(file[1:6]) == "lprof" || string(file[2:7]) == "forpl"):
		target := instrprof.Target{BigEndian: file[0] == 0xff}
		s.version = target.U64(file[8:])
		// A record starts with these two words, and is aligned.
		for at := 0; at+16 <= len(file); at += 8 {
			found.note(identity{target.U64(file[at:]), target.U64(file[at+8:])}, at)
		}
		// What has no record stands in for the counters of a profile that needs its binary.
		s.functions = slices.DeleteFunc(s.functions, func(f *symbolmap.Function) bool { return found[identify(f)] == unplaced })
	}
	if sorted := slices.Collect(c.Traces()); len(s.traces) != len(sorted) {
		s.traces = sorted
	}
	sortBy(s.functions, func(f *symbolmap.Function) int { return found[identify(f)] })
	sortBy(s.buildIDs, func(id string) int {
		plain, _ := hex.DecodeString(id) // the map is valid
		return bytes.Index(file, plain)
	})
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

// sortBy is stable, and asks for each key once.
func sortBy[T any](items []T, key func(T) int) {
	type keyed struct {
		key, index int
		item       T
	}
	all := make([]keyed, len(items))
	for i, item := range items {
		all[i] = keyed{key(item), i, item}
	}
	slices.SortFunc(all, func(a, b keyed) int { return cmp.Or(a.key-b.key, a.index-b.index) })
	for i := range all {
		items[i] = all[i].item
	}
}

// searchText looks for a name that a hash follows.
func (p places) searchText(file []byte) {
	var previous string
	lines := textio.NewScanner(bytes.NewReader(file))
	for at := 0; lines.Scan(); at++ {
		line := strings.TrimSpace(string(lines.Line()))
		if strings.HasPrefix(line, "#") {
			continue
		}
		if hash, err := strconv.ParseUint(line, 0, 64); err == nil {
			p.note(identity{instrprof.NameHash(previous), hash}, at)
		}
		previous = line
	}
}

// searchIndexed walks the chains of the hash table.
func (p places) searchIndexed(file []byte, c *symbolmap.Counters) {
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
			for _, f := range c.Named(string(name)) {
				p.note(identify(f), at+max(indexWord(data, f.Hash), 0))
			}
		}
	}
}

func indexWord(data []byte, word uint64) int {
	for at := 0; at+8 <= len(data); at += 8 {
		if binary.LittleEndian.Uint64(data[at:]) == word {
			return at
		}
	}
	return -1
}
