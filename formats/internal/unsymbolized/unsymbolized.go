// Package unsymbolized reads and writes the ranges and branches of one binary, in the text that
// llvm-profgen writes with --skip-symbolization and reads with --unsymbolized-profile:
//
//	NUMBER OF RANGES
//	FIRST-LAST:COUNT
//	NUMBER OF BRANCHES
//	FROM->TO:COUNT
//
// It also reads AutoFDO's form of that text, which has a third list: see [AutoFDO].
package unsymbolized

import (
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const offsetsOption = "offsets"

// Plugin returns the format "unsymbolized".
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name: "unsymbolized",
		Doc:  "the ranges and branches of one binary, as from llvm-profgen --skip-symbolization",
		Options: []plugins.Option{
			{Name: offsetsOption, Default: "true", Doc: "count from the first page of code; else use the linker's addresses, as --use-offset=0 does"},
		},
		Detect:     detect,
		Read:       plugins.ReadEach(read),
		Write:      write,
		Holds:      symbolmap.AddressesPart,
		Symbolizes: true,
	}
}

func originOf(env *plugins.Env) symbolmap.Origin {
	if env.Options.Flag(offsetsOption) {
		return symbolmap.CodePage
	}
	return symbolmap.AddressZero
}

// externalAddress is llvm-profgen's source for a branch from another binary. As an offset it mostly wraps around.
const externalAddress = 1

// What stands between the two ends of an entry.
const (
	rangeSign  = "-"
	branchSign = "->"
)
