package samplebinary

import (
	"fmt"
	"math"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/symbolmap"
)

// The fewest bytes that each kind of entry takes.
const (
	lineSize    = 4
	targetSize  = 2
	inlinedSize = 6
)

func position(c *cursor.Cursor) symbolmap.Position {
	offset, discriminator := c.ULEB(), c.ULEB()
	if offset > sample.MaxOffset || discriminator > math.MaxUint32 {
		c.Failf("the position %d.%d is out of range", offset, discriminator)
	}
	return symbolmap.Position{Offset: uint32(offset), Discriminator: uint32(discriminator)}
}

func (f *file) name(c *cursor.Cursor) string { return sample.NameAt(c, f.names, c.ULEB()) }

// root reads the reference to a function that is not inlined.
func (f *file) root(c *cursor.Cursor) (name string, callers []symbolmap.Frame) {
	if !f.kind.Contexts {
		return f.name(c), nil
	}
	i := c.ULEB()
	if i >= uint64(len(f.contexts)) {
		c.Failf("there is no context number %d", i)
		return "", nil
	}
	frames := f.contexts[i]
	return frames[len(frames)-1].Name, frames[:len(frames)-1]
}

// decoder adds the functions of a file to symbols. Given a nil symbol, its methods only check the data.
type decoder struct {
	*file
	weight uint64
}

// eachFunction leaves it to visit to read the body that follows a function's head.
func (d *decoder) eachFunction(visit func(c *cursor.Cursor, head uint64, name string, callers []symbolmap.Frame)) error {
	var functions uint64
	for _, c := range d.profiles {
		for ; c.Len() > 0; functions++ {
			if functions > 0 && functions == d.promised && sampleprof.Magic(c.Rest()) == sampleprof.BinaryMagic {
				c.End()
			}
			head := d.count(&c)
			if name, callers := d.root(&c); c.Err() == nil {
				visit(&c, head, name, callers)
			}
		}
		if c.Err() != nil {
			return sample.Damaged(c.Err())
		}
	}
	if functions < d.promised {
		return sample.Damaged(fmt.Errorf("the file is cut short: it has %d of its %d functions", functions, d.promised))
	}
	return nil
}

func (d *decoder) check() error {
	return d.eachFunction(func(c *cursor.Cursor, _ uint64, _ string, _ []symbolmap.Frame) { d.body(c, nil, 0) })
}

// decode fills a profile that holds no other file's functions.
func (d *decoder) decode(into *symbolmap.Samples) error {
	err := d.eachFunction(func(c *cursor.Cursor, head uint64, name string, callers []symbolmap.Frame) {
		d.function(c, into.Root(name, callers...), head)
	})
	if err != nil {
		return err
	}
	for _, c := range d.metadata {
		for c.Len() > 0 {
			name, callers := d.root(&c)
			d.annotate(&c, into.Find(name, callers...), 0)
		}
		if c.Err() != nil {
			return sample.Damaged(c.Err())
		}
	}
	return nil
}

func (d *decoder) count(c *cursor.Cursor) uint64 { return symbolmap.Multiply(c.ULEB(), d.weight) }

func (d *decoder) function(c *cursor.Cursor, s *symbolmap.Symbol, head uint64) {
	s.Head = symbolmap.Add(s.Head, head)
	d.body(c, s, 0)
}

func (d *decoder) body(c *cursor.Cursor, s *symbolmap.Symbol, depth int) {
	if sample.TooDeep(c, depth) {
		return
	}
	if total := d.count(c); s != nil {
		s.Total = symbolmap.Add(s.Total, total)
	}
	d.lines(c, s)
	for inlined := c.Count(c.ULEB(), inlinedSize); inlined > 0 && c.Err() == nil; inlined-- {
		var callee *symbolmap.Symbol
		if at, name := position(c), d.name(c); s != nil {
			callee = s.Inline(at, name)
		}
		d.body(c, callee, depth+1)
	}
	if d.vtables {
		d.vtableCounts(c, s)
	}
}

func (d *decoder) lines(c *cursor.Cursor, s *symbolmap.Symbol) {
	lines := c.Count(c.ULEB(), lineSize)
	if s != nil {
		known, _, _ := s.Len()
		s.Grow(max(lines-known, 0), 0, 0)
	}
	for ; lines > 0 && c.Err() == nil; lines-- {
		at, count := position(c), d.count(c)
		if s != nil {
			s.AddCount(at, count)
		}
		for targets := c.Count(c.ULEB(), targetSize); targets > 0 && c.Err() == nil; targets-- {
			if name, count := d.name(c), d.count(c); s != nil {
				s.AddTarget(at, name, count)
			}
		}
	}
}

func (d *decoder) vtableCounts(c *cursor.Cursor, s *symbolmap.Symbol) {
	for sites := c.Count(c.ULEB(), 3); sites > 0 && c.Err() == nil; sites-- {
		at := position(c)
		for vtables := c.Count(c.ULEB(), targetSize); vtables > 0 && c.Err() == nil; vtables-- {
			if name, count := d.name(c), d.count(c); s != nil {
				s.AddVTable(at, name, count)
			}
		}
	}
}

// annotate reads the checksum and attributes of s, which is nil if the file has no counts for it.
func (d *decoder) annotate(c *cursor.Cursor, s *symbolmap.Symbol, depth int) {
	if sample.TooDeep(c, depth) {
		return
	}
	var checksum, attributes uint64
	if d.kind.Probes {
		checksum = c.ULEB()
	}
	if d.attributes {
		if attributes = c.ULEB(); attributes > math.MaxUint32 {
			c.Failf("the attributes %d are out of range", attributes)
		}
	}
	if s != nil {
		s.Checksum, s.Attributes = checksum, symbolmap.Attributes(attributes)
	}
	if d.kind.Contexts {
		return
	}
	for inlined := c.Count(c.ULEB(), 4); inlined > 0 && c.Err() == nil; inlined-- {
		at, name := position(c), d.name(c)
		var callee *symbolmap.Symbol
		if s != nil {
			callee = s.FindInlined(at, name)
		}
		d.annotate(c, callee, depth+1)
	}
}
