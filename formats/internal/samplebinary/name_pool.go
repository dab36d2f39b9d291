package samplebinary

import (
	"sync"
	"sync/atomic"

	"github.com/profconv/profconv/formats/internal/sample"
)

// namePool gives all inputs the same strings, which then take no more memory and compare at a glance.
type namePool struct {
	lock  sync.Mutex
	known sample.Interner
	// last is the table of the latest input, which nobody changes.
	last atomic.Pointer[[]string]
}

// table returns n names from next. Tables are sorted and differ little between profiles of one program,
// so a walk beside the last one finds most names with neither the lock nor a hash.
func (p *namePool) table(n int, next func() []byte) []string {
	var rest []string
	if last := p.last.Load(); last != nil {
		rest = *last
	}
	names := make([]string, n)
	for i := range names {
		name := next()
		for len(rest) > 0 && rest[0] < string(name) {
			rest = rest[1:]
		}
		if len(rest) > 0 && rest[0] == string(name) {
			names[i], rest = rest[0], rest[1:]
		} else {
			names[i] = p.intern(name)
		}
	}
	p.last.Store(&names)
	return names
}

func (p *namePool) intern(name []byte) string {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.known.Intern(name)
}
