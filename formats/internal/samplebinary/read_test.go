package samplebinary

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func TestReadingManyEqualsMergingThem(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		kind, want, run := drawKind(t), &symbolmap.Map{}, plugintest.New(t, Extended(), "")
		kind.Conflicts = kind.Probes
		run.Jobs = rapid.IntRange(1, 8).Draw(t, "jobs")
		var inputs []plugins.Input
		for i := range rapid.IntRange(2, 8).Draw(t, "inputs") {
			kind.Attributes = rapid.Bool().Draw(t, "attributes") // decides which way a line-based file is read
			m, weight := maptest.Samples(kind).Draw(t, "map"), rapid.Uint64Range(1, 3).Draw(t, "weight")
			input := plugintest.Input(fmt.Sprint(i), run.Encode(t, m))
			input.Weight = weight
			inputs = append(inputs, input)
			m.Scale(func(n uint64) uint64 { return symbolmap.Multiply(n, weight) })
			if err := want.Merge(m); err != nil {
				t.Fatal(err)
			}
		}
		want.Settle()
		got, err := run.Read(inputs...)
		if err != nil {
			t.Fatal(err)
		}
		expectSamples(t, want, got)
	})
}

func TestADamagedInputIsLeftOutWhole(t *testing.T) {
	good, refused := fixture(t, "line.listed.extbinary"), 0
	want := textFixture(t, "line.txt")
	for i := range good {
		changed := bytes.Clone(good)
		changed[i] ^= 0x7f
		run := plugintest.New(t, Extended(), "")
		if _, err := run.Read(plugintest.Input("changed", changed)); err == nil {
			continue
		}
		refused++
		run.SkipDamaged = true
		got, err := run.Read(plugintest.Input("changed", changed), plugintest.Input("good", fixture(t, "line.extbinary")))
		if err != nil {
			t.Fatal(err)
		}
		expectSamples(t, want, got)
	}
	if refused == 0 {
		t.Error("no change was noticed")
	}
}

func TestACutFileIsRefused(t *testing.T) {
	for _, e := range encodings {
		data := fixture(t, e.file)
		for size := range data {
			if _, err := plugintest.New(t, formatOf(e.file), "").Read(plugintest.Input("cut", data[:size])); err == nil {
				t.Errorf("%s is read when cut to %d bytes", e.file, size)
			}
		}
	}
}

// assemble makes an ext-binary file of the sections.
func assemble(t *testing.T, sections ...*section) []byte {
	var file bytes.Buffer
	if err := (layout{sections, sections}).write(&file, sampleprof.Version); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func sectionOf(kind sampleprof.SectionType, flags uint64, data ...byte) *section {
	return &section{Section: sampleprof.Section{Type: kind, Flags: flags}, pieces: [][]byte{data}}
}

func TestReadsHashesOfVaryingLengthPastAnUnknownSection(t *testing.T) {
	const head, total = 4, 9
	run := plugintest.New(t, Extended(), "")
	got := run.Decode(t, assemble(t,
		sectionOf(sampleprof.NamesSection, sampleprof.NamesMD5, 1, 0x81, 0x01),
		sectionOf(63, sampleprof.Compressed, 0xff, 0xff),
		sectionOf(sampleprof.ProfilesSection, 0, head, 0, total, 0, 0)))
	want := &symbolmap.Map{}
	s := want.Samples.Root(symbolmap.NameOfGUID(129))
	s.Head, s.Total = head, total
	expectSamples(t, want, got)
	if !slices.Equal(run.Warnings(), []string{"unknown-section"}) {
		t.Errorf("warnings = %v", run.Warnings())
	}
}

func TestPassesOverUnknownFlagsAndAHashedSymbolList(t *testing.T) {
	for _, extra := range []*section{
		sectionOf(sampleprof.SymbolListSection, sampleprof.SymbolListMD5, 1, 2, 3, 4, 5, 6, 7, 0),
		sectionOf(sampleprof.SummarySection, 1<<50|1<<9, 0, 0, 0, 0, 0, 0),
	} {
		run := plugintest.New(t, Extended(), "")
		got := run.Decode(t, assemble(t, extra, sectionOf(sampleprof.NamesSection, 0, 1, 'f', 0), sectionOf(sampleprof.ProfilesSection, 0, 0, 0, 9, 0, 0)))
		want := &symbolmap.Map{}
		want.Samples.Root("f").Total = 9
		expectSamples(t, want, got)
		if !slices.Equal(run.Warnings(), []string{"unknown-section"}) {
			t.Errorf("%s: warnings = %v", extra.Type, run.Warnings())
		}
	}
}

func TestVersion104(t *testing.T) {
	data := fixture(t, "line.104.extbinary")
	m := plugintest.New(t, Extended(), "").Decode(t, data)
	run := plugintest.New(t, Extended(), "version=104")
	if !bytes.Equal(run.Encode(t, m), data) {
		t.Error("it is written differently")
	}
	run.For = plugins.Compiler{Family: "clang", Major: 22, LLVM: 22}
	expectError(t, Extended().Check(&run.Env, plugins.WriteRole), "reads only version 103")
}

func TestRefusesFilesBeyondTheLimits(t *testing.T) {
	names := func() *section { return sectionOf(sampleprof.NamesSection, 0, 1, 'f', 0) }
	profiles := func(data ...byte) *section { return sectionOf(sampleprof.ProfilesSection, 0, data...) }
	huge := binary.AppendUvarint(nil, 1<<50)
	repeated := sectionOf(sampleprof.NamesSection, 0, append(binary.AppendUvarint(nil, 1<<20), make([]byte, 1<<20)...)...)
	if err := repeated.compress(); err != nil {
		t.Fatal(err)
	}
	packed := sectionOf(sampleprof.SymbolListSection, 0, 'f', 0)
	if err := packed.compress(); err != nil {
		t.Fatal(err)
	}
	packed.pieces[0] = slices.Concat(huge, packed.pieces[0][1:])
	oneLevel := []byte{0, 0, 1, 0, 0, 0} // no total, no lines, and one call site of name 0
	for want, file := range map[string][]byte{
		"deeper than the limit":   assemble(t, names(), profiles(slices.Concat([]byte{0, 0}, bytes.Repeat(oneLevel, symbolmap.MaxDepth+1), []byte{0, 0, 0})...)),
		"is cut short":            assemble(t, names(), profiles(slices.Concat([]byte{0, 0, 0}, huge)...)),
		"no name number 1":        assemble(t, names(), profiles(0, 1, 0, 0, 0)),
		"65536.0 is out of range": assemble(t, names(), profiles(0, 0, 0, 1, 0x80, 0x80, 4, 0, 0, 0, 0)),
		"different entries":       assemble(t, repeated),
		"beyond the limit":        assemble(t, packed),
		"second table of names":   assemble(t, names(), names()),
		"105, which is newer":     binary.AppendUvarint(binary.AppendUvarint(nil, sampleprof.ExtBinaryMagic), 105),
		"it has version 102":      binary.AppendUvarint(binary.AppendUvarint(nil, sampleprof.ExtBinaryMagic), 102),
		"Eytzinger order":         assemble(t, sectionOf(sampleprof.NamesSection, sampleprof.NamesEytzinger, 0, 0, 0)),
		"compact encoding":        binary.AppendUvarint(binary.AppendUvarint(nil, sampleprof.CompactMagic), sampleprof.Version),
	} {
		_, err := plugintest.New(t, Extended(), "").Read(plugintest.Input("input", file))
		expectError(t, err, want)
	}
}

func TestSurvivesDamage(t *testing.T) {
	for _, e := range encodings {
		plugintest.SurviveDamage(t, formatOf(e.file), fixture(t, e.file))
	}
}

func FuzzRead(f *testing.F) {
	for _, e := range encodings {
		f.Add(fixture(f, e.file))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		plugintest.Survive(t, Extended(), data)
		plugintest.Survive(t, Plain(), data)
	})
}

func TestAWrongIndexChangesNothing(t *testing.T) {
	want := &symbolmap.Map{}
	want.Samples.Root("f").Total, want.Samples.Root("g").Total = 9, 7
	for name, index := range map[string][]byte{
		"right": {2, 0, 0, 1, 5}, "unsorted": {2, 1, 5, 0, 0}, "swapped": {2, 1, 0, 0, 5}, "first missing": {1, 1, 5}, "last missing": {1, 0, 0},
		"within": {2, 0, 0, 1, 4}, "beyond": {3, 0, 0, 1, 5, 1, 99}, "twice": {3, 0, 0, 0, 0, 1, 5}, "no such name": {2, 0, 0, 2, 5}, "cut": {2, 0},
	} {
		t.Run(name, func(t *testing.T) {
			expectSamples(t, want, plugintest.New(t, Extended(), "").Decode(t, assemble(t, sectionOf(sampleprof.NamesSection, 0, 2, 'f', 0, 'g', 0),
				sectionOf(sampleprof.OffsetsSection, 0, index...), sectionOf(sampleprof.ProfilesSection, 0, 0, 0, 9, 0, 0, 0, 1, 7, 0, 0))))
		})
	}
}
