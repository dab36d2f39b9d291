package instrtext

import (
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/symbolmap"
)

// seamFinder notices front-end text that was joined after IR text, though LLVM writes no flag above it.
// A file is sorted by name, so the next starts where the order does. Hashes that were typed by hand prove nothing.
type seamFinder struct {
	previous string
	// start is the first name after the last break in the order.
	start string
	// frontEnd is the start of the first run of names with a hash that is not of IR, unless that is the first run.
	frontEnd string
	done     bool
}

func (s *seamFinder) add(f *symbolmap.Function) {
	if s.done {
		return
	}
	if f.Name <= s.previous {
		s.start = f.Name
	}
	s.previous = f.Name
	if !instrprof.MayBeIRHash(f.Hash) {
		s.frontEnd, s.done = s.start, true
	}
}
