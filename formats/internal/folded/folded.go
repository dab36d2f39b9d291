// Package folded reads and writes the text that flame-graph tools share, with a line for each call stack:
//
//	OUTERMOST;...;INNERMOST WEIGHT
//
// It has no specification; FlameGraph's flamegraph.pl decides.
package folded

import (
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const (
	scaleOption    = "scale"
	columnOption   = "column"
	demangleOption = "demangle"

	// The columns: the only one, or those of a differential file.
	onlyColumn, beforeColumn, afterColumn = "only", "before", "after"

	separator = ";"
	unknown   = "[unknown]"
)

// Plugin returns the format.
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name: "folded",
		Doc:  "a line for each call stack, as flame-graph tools have them; with no lines, they cannot guide a compiler",
		Options: []plugins.Option{
			{Name: scaleOption, Kind: plugins.Integer, Default: "1", Doc: "multiply weights by this before they are rounded, when reading"},
			{
				Name: columnOption, Kind: plugins.Text, Choices: []string{onlyColumn, beforeColumn, afterColumn},
				Doc: "if every line ends in two numbers: the weight to read of a differential file, or only if the first belongs to a name",
			},
			{Name: demangleOption, Doc: "write the names of C++ and Rust as the source has them"},
		},
		Detect:     detect,
		Read:       plugins.ReadEach(read),
		Write:      write,
		Holds:      symbolmap.SamplesPart | symbolmap.AddressesPart,
		Symbolizes: true,
		Extensions: []string{".folded", ".collapsed"},
	}
}
