package samplebinary

import (
	"math"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/cursor"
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

func (f *file) name(c *cursor.Cursor) string {
	i := c.ULEB()
	if i >= uint64(len(f.names)) || f.names[i] == "" {
		c.Failf("there is no name number %d", i)
		return ""
	}
	return f.names[i]
}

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

// decoder adds the functions of a file to symbols.
type decoder struct {
	*file
	vtableSites uint64
}

func (d *decoder) decode(into *symbolmap.Samples) error {
	for _, c := range d.profiles {
		for c.Len() > 0 {
			head := c.ULEB()
			name, callers := d.root(&c)
			s := into.Root(name, callers...)
			s.Head = symbolmap.Add(s.Head, head)
			d.body(&c, s, 0)
		}
		if c.Err() != nil {
			return damaged(c.Err())
		}
	}
	for _, c := range d.metadata {
		for c.Len() > 0 {
			name, callers := d.root(&c)
			d.annotate(&c, into.Find(name, callers...), 0)
		}
		if c.Err() != nil {
			return damaged(c.Err())
		}
	}
	return nil
}

func tooDeep(c *cursor.Cursor, depth int) bool {
	if depth > symbolmap.MaxDepth {
		c.Failf("functions are inlined deeper than the limit of %d", symbolmap.MaxDepth)
	}
	return c.Err() != nil
}

func (d *decoder) body(c *cursor.Cursor, s *symbolmap.Symbol, depth int) {
	if tooDeep(c, depth) {
		return
	}
	s.Total = symbolmap.Add(s.Total, c.ULEB())
	for lines := c.Count(c.ULEB(), lineSize); lines > 0 && c.Err() == nil; lines-- {
		at := position(c)
		s.AddCount(at, c.ULEB())
		for targets := c.Count(c.ULEB(), targetSize); targets > 0 && c.Err() == nil; targets-- {
			s.AddTarget(at, d.name(c), c.ULEB())
		}
	}
	for inlined := c.Count(c.ULEB(), inlinedSize); inlined > 0 && c.Err() == nil; inlined-- {
		d.body(c, s.Inline(position(c), d.name(c)), depth+1)
	}
	if d.vtables {
		d.skipVTables(c)
	}
}

func (d *decoder) skipVTables(c *cursor.Cursor) {
	for sites := c.Count(c.ULEB(), 3); sites > 0 && c.Err() == nil; sites-- {
		position(c)
		for range c.Count(c.ULEB(), targetSize) * 2 {
			c.ULEB()
		}
		d.vtableSites++
	}
}

// annotate reads the checksum and attributes of s, which is nil if the file has no counts for it.
func (d *decoder) annotate(c *cursor.Cursor, s *symbolmap.Symbol, depth int) {
	if tooDeep(c, depth) {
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
