package samplebinary

import (
	"context"
	"encoding/binary"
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

// place reads a position, as an entry holds it.
func place(c *cursor.Cursor) uint64 {
	offset, discriminator := c.ULEB(), c.ULEB()
	if offset > sample.MaxOffset || discriminator > math.MaxUint32 {
		c.Failf("the position %d.%d is out of range", offset, discriminator)
		return 0
	}
	return offset<<32 | discriminator
}

func position(c *cursor.Cursor) symbolmap.Position { return key{place: place(c)}.position() }

func (f *file) name(c *cursor.Cursor) string { return sample.NameAt(c, f.names, c.ULEB()) }

func (f *file) nameNumber(c *cursor.Cursor) uint32 {
	number := c.ULEB()
	// Fetching each name only to check it would take a fifth of a merge.
	if number >= uint64(len(f.names)) || f.emptyName {
		sample.NameAt(c, f.names, number)
	}
	return uint32(number)
}

// reference reads the number of a function that is not inlined: that of its name, or of its context.
func (f *file) reference(c *cursor.Cursor) uint32 {
	if !f.kind.Contexts {
		return f.nameNumber(c)
	}
	number := c.ULEB()
	if number >= uint64(len(f.contexts)) {
		c.Failf("there is no context number %d", number)
	}
	return uint32(number)
}

func (f *file) root(reference uint32) (name string, callers []symbolmap.Frame) {
	if !f.kind.Contexts {
		return f.names[reference], nil
	}
	frames := f.contexts[reference]
	return frames[len(frames)-1].Name, frames[:len(frames)-1]
}

// decoder reads one function after another into the same storage.
type decoder struct {
	*file
	planter
	// These are the last function.
	head      uint64
	reference uint32
	entries   []entry
}

// eachFunction decodes all functions, and calls visit with the bytes of each that is whole.
func (d *decoder) eachFunction(visit func(encoded []byte)) error {
	var functions uint64
	for _, c := range d.profiles {
		for ; c.Len() > 0; functions++ {
			if functions > 0 && functions == d.promised && sampleprof.Magic(c.Rest()) == sampleprof.BinaryMagic {
				c.End()
			}
			rest := c.Rest()
			if d.function(&c); c.Err() == nil {
				visit(rest[:len(rest)-c.Len()])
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

// decode fills a profile that holds no other file's functions.
func (d *decoder) decode(ctx context.Context, threads int, into *symbolmap.Samples) error {
	if err := d.plantFunctions(ctx, threads, into); err != nil {
		return err
	}
	for _, c := range d.metadata {
		for c.Len() > 0 {
			if reference := d.file.reference(&c); c.Err() == nil {
				name, callers := d.root(reference)
				d.annotate(&c, into.Find(name, callers...), 0)
			}
		}
		if c.Err() != nil {
			return sample.Damaged(c.Err())
		}
	}
	return nil
}

func (d *decoder) function(c *cursor.Cursor) {
	d.head, d.reference, d.entries = c.ULEB(), d.file.reference(c), d.entries[:0]
	d.body(c, key{}, 0)
}

// weigh multiplies the counts of the last function.
func (d *decoder) weigh(factor uint64) {
	d.head = symbolmap.Multiply(d.head, factor)
	for i := range d.entries {
		d.entries[i].count = symbolmap.Multiply(d.entries[i].count, factor)
	}
}

func (d *decoder) body(c *cursor.Cursor, symbol key, depth int) {
	if sample.TooDeep(c, depth) {
		return
	}
	self := uint32(len(d.entries))
	d.entries = append(d.entries, entry{symbol, c.ULEB()})
	for lines := c.Count(c.ULEB(), lineSize); lines > 0 && c.Err() == nil; lines-- {
		// Most lines are four numbers of one byte each, of which the last says that there are no targets.
		if b := c.Rest(); len(b) >= lineSize && binary.LittleEndian.Uint32(b)&0xff808080 == 0 {
			d.entries = append(d.entries, entry{key{place: uint64(b[0])<<32 | uint64(b[1]), owner: self}, uint64(b[2])})
			c.Skip(lineSize)
			continue
		}
		at := place(c)
		d.entries = append(d.entries, entry{key{place: at, owner: self}, c.ULEB()})
		d.targets(c, targetEntry<<kindShift|at, self)
	}
	for inlined := c.Count(c.ULEB(), inlinedSize); inlined > 0 && c.Err() == nil; inlined-- {
		d.body(c, key{inlinedEntry<<kindShift | place(c), self, d.nameNumber(c)}, depth+1)
	}
	if d.vtables {
		for sites := c.Count(c.ULEB(), 3); sites > 0 && c.Err() == nil; sites-- {
			d.targets(c, vtableEntry<<kindShift|place(c), self)
		}
	}
}

// targets reads a list of names with counts.
func (d *decoder) targets(c *cursor.Cursor, place uint64, owner uint32) {
	for n := c.Count(c.ULEB(), targetSize); n > 0 && c.Err() == nil; n-- {
		d.entries = append(d.entries, entry{key{place, owner, d.nameNumber(c)}, c.ULEB()})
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
