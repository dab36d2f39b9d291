package samplebinary

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zlib"

	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// section is a section to be written.
type section struct {
	sampleprof.Section
	pieces [][]byte
	err    error
}

// layout lists the same sections in two orders. A compiler reads by the table, and wants
// the offsets before the functions; LLVM writes them after.
type layout struct{ table, file []*section }

func checkExtended(env *plugins.Env, role plugins.Role) error {
	switch version := env.Options.Integer("version"); {
	case role != plugins.WriteRole:
	case !compiler.ReadsSampleVersion(env.For, version):
		return plugins.Usagef("%s reads only version %d, not %d; leave out version=", env.For, sampleprof.Version, version)
	case env.Options.Flag("vtables") && !compiler.ReadsSampledVTables(env.For):
		return plugins.Usagef("%s does not read counts of vtables; leave out the option vtables", env.For)
	}
	return nil
}

func writeExtended(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	if env.Options.Flag("split") && m.Samples.Contexts {
		return errors.New("the split layout has no place for calling contexts; leave out the option split")
	}
	listed, err := symbolList(env, &m.Samples)
	if err != nil {
		return err
	}
	x, err := newIndex(ctx, env.Threads(), &m.Samples, env.Options.Flag("vtables"))
	if err != nil {
		return err
	}
	x.warnOfVTables(env)
	x.warnOfNestedMetadata(env)
	l := x.layOut(ctx, env, listed)
	err = parallel.For(ctx, env.Threads(), len(l.file), func(_, i int) error {
		if s := l.file[i]; s.err != nil || !env.Options.Flag("compress") {
			return s.err
		}
		return l.file[i].compress()
	})
	if err != nil {
		return err
	}
	return l.write(w, env.Options.Integer("version"))
}

func flagIf(set bool, flag uint64) uint64 {
	if set {
		return flag
	}
	return 0
}

func (x *index) section(kind sampleprof.SectionType, flags uint64, fill func(*encoder)) *section {
	e := encoder{index: x}
	fill(&e)
	return &section{sampleprof.Section{Type: kind, Flags: flags}, [][]byte{e.data}, e.err}
}

func (x *index) layOut(ctx context.Context, env *plugins.Env, listed []string) layout {
	samples := x.samples
	summary := x.section(sampleprof.SummarySection,
		flagIf(samples.Partial || env.Options.Flag("partial"), sampleprof.SummaryPartial)|
			flagIf(samples.Contexts, sampleprof.SummaryContexts)|
			flagIf(x.vtables, sampleprof.SummaryVTables)|
			flagIf(samples.FlowSensitive, sampleprof.SummaryFlowSensitive)|
			flagIf(samples.PreInlined, sampleprof.SummaryPreInlined), (*encoder).summary)
	list := x.section(sampleprof.SymbolListSection, 0, func(e *encoder) {
		for _, name := range listed {
			e.text(name)
		}
	})
	metadata := &section{Section: sampleprof.Section{
		Type: sampleprof.MetadataSection, Flags: flagIf(samples.Probes, sampleprof.MetadataProbes) | flagIf(x.attributes, sampleprof.MetadataAttributes),
	}}
	var table *section
	parallel.Do(func() { table = x.namesSection(env.Options.Flag("md5")) }, func() { metadata.pieces, metadata.err = x.encodeMetadata(ctx) })
	roots := x.heaviest
	if env.Options.Flag("split") {
		nested, nestedOffsets := x.profileSections(ctx, slices.DeleteFunc(slices.Clone(roots), isFlat), 0)
		flat, flatOffsets := x.profileSections(ctx, slices.DeleteFunc(roots, func(r placedRoot) bool { return !isFlat(r) }), sampleprof.Flat)
		return layout{
			table: []*section{summary, table, nestedOffsets, nested, flatOffsets, flat, list, metadata},
			file:  []*section{summary, table, nested, nestedOffsets, flat, flatOffsets, list, metadata},
		}
	}
	contexts := x.section(sampleprof.ContextsSection, 0, (*encoder).contextTable)
	profiles, offsets := x.profileSections(ctx, roots, 0)
	return layout{
		table: []*section{summary, table, contexts, offsets, profiles, list, metadata},
		file:  []*section{summary, table, contexts, profiles, list, offsets, metadata},
	}
}

func isFlat(root placedRoot) bool {
	_, _, inlined := root.Len()
	return inlined == 0
}

func (x *index) namesSection(md5 bool) *section {
	anyHash := x.names.Hashed() > 0
	md5 = md5 || anyHash
	// Without this flag a compiler cuts the suffix off its own names before it looks them up.
	// A hash may hide the suffix, and the flag does no harm to a build that has none.
	unique := anyHash || slices.ContainsFunc(x.names.Sorted, func(name string) bool { return strings.Contains(name, names.UniqueSuffix) })
	return x.section(sampleprof.NamesSection,
		flagIf(md5, sampleprof.NamesMD5|sampleprof.NamesFixedLength)|flagIf(unique, sampleprof.NamesUniqueSuffix),
		func(e *encoder) { e.nameTable(md5) })
}

func (x *index) profileSections(ctx context.Context, roots []placedRoot, flags uint64) (profiles, offsets *section) {
	data, starts, err := x.encodeFunctions(ctx, roots)
	profiles = &section{sampleprof.Section{Type: sampleprof.ProfilesSection, Flags: flags}, data, err}
	offsets = x.section(sampleprof.OffsetsSection, flags|flagIf(x.samples.Contexts, sampleprof.OffsetsOrdered),
		func(e *encoder) { e.offsetTable(roots, starts) })
	return profiles, offsets
}

// warnOfNestedMetadata covers the one thing that ext-binary has no place for.
func (x *index) warnOfNestedMetadata(env *plugins.Env) {
	var lost uint64
	for _, root := range x.contexts() {
		for s := range root.Tree() {
			if s != root.Symbol && (s.Checksum != 0 || s.Attributes != 0) {
				lost++
			}
		}
	}
	env.Warnf("inlined-metadata-dropped", lost,
		"ext-binary holds no checksums or attributes for functions inlined within a context; add --step nest, or write sample-text")
}

func (s *section) compress() error {
	s.Flags |= sampleprof.Compressed
	data := slices.Concat(s.pieces...)
	if len(data) == 0 {
		return nil
	}
	var packed bytes.Buffer
	z := zlib.NewWriter(&packed)
	_, err := z.Write(data)
	if err := errors.Join(err, z.Close()); err != nil {
		return err
	}
	sizes := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(data))), uint64(packed.Len()))
	s.pieces = [][]byte{sizes, packed.Bytes()}
	return nil
}

func (l layout) write(w io.Writer, version uint64) error {
	header := binary.AppendUvarint(binary.AppendUvarint(nil, sampleprof.ExtBinaryMagic), version)
	header = binary.LittleEndian.AppendUint64(header, uint64(len(l.table)))
	offset := uint64(len(header) + len(l.table)*sampleprof.SectionRowSize)
	for _, s := range l.file {
		s.Offset = offset
		for _, piece := range s.pieces {
			s.Size += uint64(len(piece))
		}
		offset += s.Size
	}
	for _, s := range l.table {
		for _, field := range []uint64{uint64(s.Type), s.Flags, s.Offset, s.Size} {
			header = binary.LittleEndian.AppendUint64(header, field)
		}
	}
	_, err := w.Write(header)
	for _, s := range l.file {
		if err == nil {
			err = writePieces(w, s.pieces)
		}
	}
	return err
}
