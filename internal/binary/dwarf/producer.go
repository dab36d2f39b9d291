package dwarf

import (
	"bytes"
	"strconv"
)

// Producer is what matters of the compiler of a unit.
type Producer struct {
	// ByGCC says that discriminators are not in LLVM's code.
	ByGCC   bool
	ByClang bool
	// CopyIDs says that a discriminator packs a base, a multiplicity and a copy id, as from GCC 16 on.
	CopyIDs bool
}

// parseProducer takes text such as "GNU C++17 16.2.0 -O2" or "Debian clang version 22.1.8".
func parseProducer(text []byte) Producer {
	rest, byGCC := bytes.CutPrefix(text, []byte("GNU "))
	if !byGCC {
		return Producer{ByClang: bytes.Contains(text, []byte("clang version"))}
	}
	_, version, _ := bytes.Cut(rest, []byte(" "))
	version, _, _ = bytes.Cut(version, []byte("."))
	major, _ := strconv.Atoi(string(version))
	return Producer{ByGCC: true, CopyIDs: major >= 16}
}
