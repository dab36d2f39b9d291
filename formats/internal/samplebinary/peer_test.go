package samplebinary

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/profconv/profconv/formats/internal/sampletext"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const peer = "llvm-profdata-22"

// askPeer runs llvm-profdata merge on a profile, and returns what it writes.
func askPeer(t *testing.T, profile []byte, flags ...string) []byte {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "in"), profile, 0o666); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, dir, peer, slices.Concat([]string{"merge", "--sample", "in", "-o", "out"}, flags)...)
	return testenv.ReadFile(t, filepath.Join(dir, "out"))
}

// manyFunctions joins generated profiles under different names, so that one run of the peer sees many shapes,
// and the writer several batches.
func manyFunctions(t *testing.T, kind maptest.SampleKind) *symbolmap.Map {
	all := &symbolmap.Map{}
	for seed := range 100 {
		m := maptest.Samples(kind).Example(seed)
		m.Samples.Rename(func(name string) string { return fmt.Sprint(name, seed) })
		if err := all.Merge(m); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func summaryOf(t *testing.T, file []byte) []byte {
	sections, err := sampleprof.Sections(file)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Appendf(nil, "%v %x", sections[0].FlagNames(), file[sections[0].Offset:][:sections[0].Size])
}

func TestAgreesWithLLVMInBothDirections(t *testing.T) {
	lines, nested := maptest.SampleKind{}, maptest.SampleKind{Probes: true, Attributes: true}
	contexts := maptest.SampleKind{Probes: true, Contexts: true, Attributes: true}
	for name, test := range map[string]struct {
		kind    maptest.SampleKind
		format  plugins.Plugin
		options string
		flags   []string
	}{
		"plain":             {lines, Plain(), "", []string{"--binary"}},
		"lines":             {lines, Extended(), "", []string{"--extbinary"}},
		"split":             {nested, Extended(), "split", []string{"--extbinary", "--split-layout"}},
		"compressed":        {nested, Extended(), "compress", []string{"--extbinary", "--compress-all-sections"}},
		"hashed":            {nested, Extended(), "md5", []string{"--extbinary", "--use-md5"}},
		"probes":            {maptest.SampleKind{Probes: true}, Extended(), "", []string{"--extbinary"}},
		"contexts":          {contexts, Extended(), "", []string{"--extbinary"}},
		"contexts of lines": {maptest.SampleKind{Contexts: true}, Extended(), "", []string{"--extbinary"}},
		"hashed contexts":   {contexts, Extended(), "md5,compress", []string{"--extbinary", "--use-md5", "--compress-all-sections"}},
	} {
		t.Run(name, func(t *testing.T) {
			m, text, binary := manyFunctions(t, test.kind), plugintest.New(t, sampletext.Plugin(), ""), plugintest.New(t, test.format, test.options)
			ourText, ours := text.Encode(t, m), binary.Encode(t, m)
			theirs := askPeer(t, ourText, test.flags...)
			theirText := askPeer(t, theirs, "--text")
			expectText := func(what string, want, got []byte) {
				if !bytes.Equal(want, got) {
					t.Errorf("%s:\n%s", what, cmp.Diff(string(want), string(got)))
				}
			}
			expectText("our reading of their file", theirText, text.Encode(t, binary.Decode(t, theirs)))
			expectText("their reading of our file", theirText, askPeer(t, ours, "--text"))
			expectSamples(t, binary.Decode(t, ours), binary.Decode(t, theirs))
			if test.format.Name != plainName && !strings.Contains(test.options, "compress") {
				expectText("the summary", summaryOf(t, theirs), summaryOf(t, ours))
			}
			if test.kind == lines && !bytes.Equal(ours, theirs) {
				t.Error("the files differ")
			}
		})
	}
}
