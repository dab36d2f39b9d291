// Package gccafdo reads and writes the profile that gcc -fauto-profile takes.
package gccafdo

import (
	"bytes"

	"github.com/profconv/profconv/plugins"
)

const (
	name  = "gcc-afdo"
	magic = "adcg"

	summaryTag    = 0xa8000000
	namesTag      = 0xaa000000
	functionsTag  = 0xac000000
	modulesTag    = 0xae000000
	workingSetTag = 0xaf000000

	workingSetSteps = 128
	// indirectCalls is the only kind of value profile that the format has.
	indirectCalls = 7
	// noFile stands for the source file of a name that has none.
	noFile = 0xffffffff
	// A position is one word, with the offset above the discriminator.
	discriminatorBits = 16
	maxDiscriminator  = 1<<discriminatorBits - 1
	wordSize          = 4
)

// Plugin returns the format.
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name: name,
		Doc:  "GCC's sample profile, for gcc -fauto-profile",
		Options: []plugins.Option{
			{
				Name: "version", Kind: plugins.Text, Choices: []string{"1", "2", "3", legacyName},
				Doc: "1 for GCC 11 and older, 2 for 12 to 15, 3 from 16; by default --for decides, else 2",
			},
			{Name: "discriminators", Doc: "tell apart the blocks of one line; by default only for GCC 13 and later, which match them"},
		},
		// The counters of -fprofile-generate start alike; the reader says what they are.
		Detect:     func(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) && bytes.IndexByte(head, 0) >= 0 },
		Read:       plugins.ReadEach(read),
		Check:      checkOptions,
		Write:      write,
		Extensions: []string{".afdo", ".gcov"},
		Compilers:  []string{"gcc"},
	}
}
