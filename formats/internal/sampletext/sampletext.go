// Package sampletext reads and writes LLVM's text form of a sample profile.
package sampletext

import (
	"strings"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

const name = "sample-text"

// The words that start lines other than counts and call sites.
const (
	checksumWord   = "!CFGChecksum:"
	attributesWord = "!Attributes:"
	flatWord       = "!Flat"
	vtablesWord    = "vtables "
	frameSeparator = " @ "
)

// Plugin returns the format.
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name:       name,
		Doc:        "LLVM's sample profile as text",
		Options:    []plugins.Option{{Name: "flat-marks", Doc: "mark each function without inlined ones with !Flat, which ThinLTO skips before linking"}},
		Detect:     detect,
		Read:       plugins.ReadEach(read),
		Write:      write,
		Extensions: []string{".txt", ".proftext"},
		Compilers:  []string{"clang", "rustc"},
	}
}

func detect(head []byte) bool {
	lines := textio.FirstLines(head, 1)
	if len(lines) == 0 {
		return false
	}
	// A deep context can be longer than all of head.
	if len(lines[0]) > plugins.HeadSize/4 && lines[0][0] == '[' && strings.Contains(lines[0], frameSeparator) {
		return true
	}
	_, _, _, ok := parseHeader([]byte(lines[0]))
	return ok && lines[0][0] != ' '
}
