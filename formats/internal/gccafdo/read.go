package gccafdo

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// The fewest bytes that each kind of entry takes.
const (
	functionSize = 20
	lineSize     = 16
	targetSize   = 20
	inlinedSize  = 16
	cutoffSize   = 20
)

type decoder struct {
	cursor.Cursor
	version
	names []string
	// timed and repeated count the functions with a time stamp, and those whose name came before.
	timed, repeated uint64
}

func read(_ context.Context, env *plugins.Env, input plugins.Input, r io.Reader) (*symbolmap.Map, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	d := decoder{Cursor: cursor.New("the file", data)}
	if err := d.header(); err != nil {
		return nil, err
	}
	if d.hasSummary() {
		d.skipSummary()
	}
	mislabelled := d
	if d.nameTable(d.padsStrings()); d.Err() != nil && d.version == 2 {
		if mislabelled.nameTable(true); mislabelled.Err() == nil {
			d = mislabelled
			env.Notef("%s has the strings of version 1 under the number 2, as old versions of create_gcov write them; GCC cannot read it as it is", input.Name)
		}
	}
	m := &symbolmap.Map{}
	if d.functions(&m.Samples); d.Err() != nil {
		return nil, sample.Damaged(d.Err())
	}
	env.Version(uint64(d.version))
	env.Warnf("timestamps-dropped", d.timed, "the times at which functions first ran are left out")
	env.Warnf("same-name", d.repeated, "functions of one name, such as static ones of different source files, are added up")
	return m, nil
}

func (d *decoder) header() error {
	found := d.Bytes(wordSize)
	d.version = version(d.U32())
	d.Skip(wordSize)
	switch {
	case d.Err() != nil:
		return sample.Damaged(d.Err())
	case string(found) != magic:
		return errors.New("it does not start with the magic number of this format; leave out --from, and the content decides")
	case d.known():
		return nil
	case d.version>>24 != 0: // spelled in letters, as in "B22*"
		return errors.New("it holds the counters of gcc -fprofile-generate, not a sample profile; use it with gcc -fprofile-use, and merge it with gcov-tool")
	}
	return fmt.Errorf("it has version %d, and versions 1 to 3 are known; make the profile from its recording", d.version)
}

func (d *decoder) expect(tag uint32) {
	if found := d.U32(); found != tag {
		d.Failf("expected the section %#x, not %#x", tag, found)
	}
}

func (d *decoder) count(size int) int { return d.Count(uint64(d.U32()), size) }

func (d *decoder) skipSummary() {
	const totals = 5
	d.expect(summaryTag)
	d.Skip(totals * 8)
	d.Skip(uint64(d.Count(d.U64(), cutoffSize)) * cutoffSize)
}

func (d *decoder) text(padded bool) string {
	size := uint64(d.U32())
	if padded {
		size *= wordSize
	}
	text, _, ended := bytes.Cut(d.Bytes(size), []byte{0})
	if !ended && size > 0 {
		d.Failf("a string has no end")
	}
	return string(text)
}

// nameTable also passes the tag after the table, which shows that the strings were measured rightly.
func (d *decoder) nameTable(padded bool) {
	d.expect(namesTag)
	d.Skip(wordSize)
	if d.hasSummary() {
		for files := d.count(wordSize); files > 0 && d.Err() == nil; files-- {
			d.text(padded)
		}
	}
	for names := d.count(wordSize); names > 0 && d.Err() == nil; names-- {
		d.names = append(d.names, d.text(padded))
		if d.hasSummary() {
			d.Skip(wordSize)
		}
	}
	d.expect(functionsTag)
}

func (d *decoder) name(number uint64) string { return sample.NameAt(&d.Cursor, d.names, number) }

func (d *decoder) position() symbolmap.Position {
	word := d.U32()
	return symbolmap.Position{Offset: word >> discriminatorBits, Discriminator: word & maxDiscriminator}
}

func (d *decoder) functions(samples *symbolmap.Samples) {
	d.Skip(wordSize)
	for n := d.count(functionSize); n > 0 && d.Err() == nil; n-- {
		head := d.U64()
		if d.hasSummary() && d.U64() != 0 {
			d.timed++
		}
		function := d.name(uint64(d.U32()))
		if samples.Find(function) != nil {
			d.repeated++
		}
		s := samples.Root(function)
		s.Head = symbolmap.Add(s.Head, head)
		d.symbol(s, 0)
	}
	d.skipTrailer()
}

// skipTrailer passes the modules and the working set, which no compiler in use reads. Writers may leave out the latter.
func (d *decoder) skipTrailer() {
	const entrySize = 12
	tag := binary.LittleEndian.AppendUint32(nil, workingSetTag)
	d.expect(modulesTag)
	d.Skip(wordSize)
	if d.U32() > 0 { // Google's GCC 4 lists the modules of LIPO
		modules, _, _ := bytes.Cut(d.Rest(), tag)
		d.Skip(uint64(len(modules)))
	}
	if bytes.HasPrefix(d.Rest(), tag) {
		d.Skip(2*wordSize + workingSetSteps*entrySize)
	}
	d.End()
}

// symbol returns the sum of the counts that it read. The format has no totals, and GCC takes this sum for them.
func (d *decoder) symbol(s *symbolmap.Symbol, depth int) (total uint64) {
	if sample.TooDeep(&d.Cursor, depth) {
		return 0
	}
	lines, inlined := d.count(lineSize), d.count(inlinedSize)
	for ; lines > 0 && d.Err() == nil; lines-- {
		at, targets, count := d.position(), d.count(targetSize), d.U64()
		s.AddCount(at, count)
		total = symbolmap.Add(total, count)
		for ; targets > 0 && d.Err() == nil; targets-- {
			if kind := d.U32(); kind != indirectCalls {
				d.Failf("a call target is of the unknown kind %d", kind)
			}
			s.AddTarget(at, d.name(d.U64()), d.U64())
		}
	}
	for ; inlined > 0 && d.Err() == nil; inlined-- {
		total = symbolmap.Add(total, d.symbol(s.Inline(d.position(), d.name(uint64(d.U32()))), depth+1))
	}
	s.Total = symbolmap.Add(s.Total, total)
	return total
}
