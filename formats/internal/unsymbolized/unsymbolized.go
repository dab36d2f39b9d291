// Package unsymbolized reads and writes the ranges and branches of one binary, in the text that
// llvm-profgen writes with --skip-symbolization and reads with --unsymbolized-profile:
//
//	NUMBER OF RANGES
//	FIRST-LAST:COUNT
//	NUMBER OF BRANCHES
//	FROM->TO:COUNT
//
// With calling contexts, each has these lists under a line such as [main:1 @ f], or with pseudo probes [0x7f4 @ 0x7bf].
// It also reads AutoFDO's form of that text, which has a third list: see [AutoFDO].
package unsymbolized

import (
	"slices"

	"github.com/profconv/profconv/internal/contexts"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const offsetsOption, firstSegmentOption = "offsets", "first-segment"

// Plugin returns the format "unsymbolized".
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name: "unsymbolized",
		Doc:  "the ranges and branches of one binary, as from llvm-profgen --skip-symbolization",
		Options: slices.Concat([]plugins.Option{
			{Name: offsetsOption, Default: "true", Doc: "count from the first page of code; else use the linker's addresses, as --use-offset=0 does"},
			{Name: firstSegmentOption, Doc: "offsets count from the first loaded page that is not at zero; reading then needs the binary"},
			{Name: "contexts", Doc: "write ranges and branches by calling context, if samples have call stacks and branch stacks"},
			{Name: "probes", Default: "true", Doc: "contexts are addresses if the binary has pseudo probes; else lines"},
			{Name: "dwp", Kind: plugins.Text, Doc: "for contexts, the package of split debug information, if it is not BINARY.dwp"},
			pairing.RenamedOption(),
		}, contexts.StackOptions()),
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

func fromFirstSegment(env *plugins.Env) bool {
	return env.Options.Flag(offsetsOption) && env.Options.Flag(firstSegmentOption)
}

// baseOf returns the address that the numbers count from.
func baseOf(env *plugins.Env, b plugins.Binary) uint64 {
	const pageSize = 0x1000
	if fromFirstSegment(env) && b.Layout != nil {
		for _, s := range b.Layout.Segments {
			if s.Address >= pageSize {
				return s.Address &^ (pageSize - 1)
			}
		}
		return 0
	}
	base, _ := b.Base(originOf(env))
	return base
}

// externalAddress is llvm-profgen's source for a branch from another binary. As an offset it mostly wraps around.
const externalAddress = 1

// What stands between the two ends of an entry.
const (
	rangeSign  = "-"
	branchSign = "->"
)
