package samplebinary

import (
	"sync"
	"sync/atomic"

	"github.com/profconv/profconv/formats/internal/sample"
)

// namePool gives all inputs the same strings, which then take no more memory and compare at a glance.
type namePool struct {
	// alone says that there is one input, whose names need only be copied.
	alone bool
	lock  sync.Mutex
	known sample.Interner
	// last is the table of the latest input, which nobody changes.
	last atomic.Pointer[nameTable]
}

// nameTable is the names of a file and, unless it is alone, their numbers in the pool.
type nameTable struct {
	names   []string
	numbers []uint32
}

// table returns n names from next. Tables are sorted and differ little between profiles of one program,
// so a walk beside the last one finds most names with neither the lock nor a hash.
func (p *namePool) table(n int, next func() []byte) nameTable {
	t := nameTable{names: make([]string, n)}
	if p.alone {
		for i := range t.names {
			t.names[i] = p.known.Copy(next())
		}
		return t
	}
	last, at := p.last.Load(), 0
	if last == nil {
		last = &nameTable{}
	}
	t.numbers = make([]uint32, n)
	for i := range t.names {
		name := next()
		for at < len(last.names) && last.names[at] != string(name) && last.names[at] < string(name) {
			at++
		}
		if at < len(last.names) && last.names[at] == string(name) {
			t.names[i], t.numbers[i] = last.names[at], last.numbers[at]
			at++
		} else {
			t.names[i], t.numbers[i] = p.intern(name)
		}
	}
	p.last.Store(&t)
	return t
}

func (p *namePool) intern(name []byte) (string, uint32) {
	p.lock.Lock()
	defer p.lock.Unlock()
	number := p.known.Number(name)
	return p.known.Names()[number], number
}

func (p *namePool) names() []string {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.known.Names()
}
