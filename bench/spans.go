package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/profconv/profconv/internal/binary/objfile"
)

// spans counts ranges and branches for llvm-profgen's unsymbolized form. The peer's input does not pass through profconv.
type spans struct {
	base             uint64
	ranges, branches map[[2]uint64]uint64
}

func newSpans(f *objfile.File) spans {
	return spans{f.CodePage(), map[[2]uint64]uint64{}, map[[2]uint64]uint64{}}
}

func (s spans) addRange(first, last, count uint64) { s.ranges[[2]uint64{first, last}] += count }
func (s spans) addBranch(from, to, count uint64)   { s.branches[[2]uint64{from, to}] += count }

func (s spans) write(path string) error {
	var text bytes.Buffer
	list := func(counts map[[2]uint64]uint64, separator string) {
		fmt.Fprintln(&text, len(counts))
		for _, pair := range slices.SortedFunc(maps.Keys(counts), func(a, b [2]uint64) int { return slices.Compare(a[:], b[:]) }) {
			fmt.Fprintf(&text, "%x%s%x:%d\n", pair[0]-s.base, separator, pair[1]-s.base, counts[pair])
		}
	}
	list(s.ranges, "-")
	list(s.branches, "->")
	return os.WriteFile(path, text.Bytes(), 0o666)
}
