// Package samplebinary reads and writes LLVM's two binary forms of a sample profile. They encode functions
// alike; ext-binary puts them in sections, beside tables that the plain form has no place for.
package samplebinary

import (
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/plugins"
)

const plainName = "sample-binary"

// Extended returns the format sample-extbinary.
func Extended() plugins.Plugin {
	return plugins.Plugin{
		Name: "sample-extbinary",
		Doc:  "LLVM's sample profile in sections, for clang -fprofile-sample-use",
		Options: []plugins.Option{
			{Name: "compress", Doc: "compress every section with zlib"},
			{Name: "md5", Doc: "store the MD5 of each name in place of the name"},
			{Name: "partial", Doc: "mark the profile as partial: a function with no samples is unknown, not cold"},
			{Name: "split", Doc: "keep functions with and without inlined callees in separate sections, for ThinLTO"},
			{Name: "symbol-list", Doc: "write the symbol list, if the profile has one", Default: "true"},
			{Name: "symbol-list-file", Doc: "add the names in this file, one a line, to the symbol list", Kind: plugins.Text, Use: plugins.ReadsFile},
			{Name: "vtables", Doc: "write the counts of vtables; only LLVM 22 and later read such a file"},
			{Name: "version", Doc: "the version to write; only LLVM 23 and later read 104", Kind: plugins.Integer, Choices: []string{"103", "104"}, Default: "103"},
		},
		Detect: func(head []byte) bool {
			magic := sampleprof.Magic(head)
			return magic == sampleprof.ExtBinaryMagic || magic == sampleprof.CompactMagic
		},
		Check:     checkExtended,
		Read:      readAll(openExtended),
		Write:     writeExtended,
		Compilers: []string{"clang", "rustc"},
	}
}

// Plain returns the format sample-binary.
func Plain() plugins.Plugin {
	return plugins.Plugin{
		Name:      plainName,
		Doc:       "LLVM's older binary sample profile, without probes or contexts",
		Detect:    func(head []byte) bool { return sampleprof.Magic(head) == sampleprof.BinaryMagic },
		Read:      readAll(openPlain),
		Write:     writePlain,
		Compilers: []string{"clang", "rustc"},
	}
}
