// Package instrindexed reads and writes the indexed profiles that compilers and llvm-cov take.
// InstrProf.h and OnDiskHashTable.h in LLVM define the layout. It is always little-endian.
package instrindexed

import (
	"bytes"
	"slices"

	"github.com/profconv/profconv/formats/internal/instrtarget"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const magic = instrprof.IndexedMagic

// Plugin returns the format instr-indexed.
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name: "instr-indexed",
		Doc:  "LLVM's instrumented and heap profile for compilers and llvm-cov (.profdata); reads versions 1 to 14, writes 7 to 14",
		Options: slices.Concat([]plugins.Option{{
			Name: "version", Kind: plugins.Integer, Choices: []string{"7", "8", "9", "10", "11", "12", "13", "14"},
			Doc: "the version to write; by default that of --for, or else of the compiler that produced the data",
		}, {
			Name: "vtable-names", Default: "true", Doc: "write the names of vtables, which only reports need",
		}}, instrtarget.TraceOptions(), heapOptions()),
		Detect:     func(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) },
		Read:       readAll,
		Write:      write,
		Holds:      symbolmap.CountersPart | symbolmap.HeapPart,
		Extensions: []string{".profdata"},
		Compilers:  []string{"clang", "rustc"},
	}
}
