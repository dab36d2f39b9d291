package steps

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func format(t plugintest.T, spec string) *plugintest.Run {
	name, options, _ := strings.Cut(spec, ":")
	all := formats.Builtin()
	return plugintest.New(t, all[slices.IndexFunc(all, func(p plugins.Plugin) bool { return p.Name == name })], options)
}

func TestTrimmedProfileFitsItsSize(t *testing.T) {
	maptest.Check(t, func(t *rapid.T) {
		m := drawSamples(t, rapid.Bool().Draw(t, "huge"))
		// Enough names and contexts for indexes of two bytes.
		for i := range rapid.SampledFrom([]int{0, 0, 130, 400}).Draw(t, "more") {
			s := m.Samples.Root(fmt.Sprint("function_", i))
			s.Total = uint64(i) << 20
			s.AddTarget(symbolmap.Position{Offset: 1}, fmt.Sprint("function_", i/2), s.Total)
		}
		budget := rapid.IntRange(300, 1000+30*m.Samples.Len()).Draw(t, "budget")
		if apply(t, m, fmt.Sprint("trim:size=", budget)) != nil {
			return
		}
		sizer := newSizer(&m.Samples)
		for root := range m.Samples.Roots() {
			sizer.addRoot(root)
		}
		plain, hashed := len(format(t, "sample-extbinary").Encode(t, m)), len(format(t, "sample-extbinary:md5").Encode(t, m))
		if bound := int(sizer.size()); max(plain, hashed) > bound || bound > budget || bound > plain*5/4+200 {
			t.Fatalf("%d bytes, %d with hashes, under a bound of %d and a budget of %d", plain, hashed, bound, budget)
		}
	})
}

// plausible gives a generated profile totals that cover its counts. LLVM clamps others in the order of a hash table.
func plausible(s *symbolmap.Symbol) uint64 {
	for _, n := range s.Counts() {
		s.Total += n
	}
	for _, callee := range s.Inlined() {
		s.Total += plausible(callee)
	}
	return s.Total
}

// addCallers gives most contexts a caller with a profile and a call, which random names would rarely have.
func addCallers(s *symbolmap.Samples) {
	for root := range s.Roots() {
		callee := root.Name()
		for i, frame := range slices.Backward(root.Callers) {
			if choice := (root.Total + uint64(i)) % 4; choice > 0 {
				caller := s.Root(frame.Name, root.Callers[:i]...)
				caller.AddTarget(frame.At, callee, 2)
				caller.AddCount(frame.At, choice)
				if s.Probes {
					caller.Checksum = symbolmap.GUID(frame.Name)
				}
			}
			callee = frame.Name
		}
	}
}

func TestLayoutsAgreeWithLLVM(t *testing.T) {
	for _, c := range []struct {
		step, flags string
		contexts    bool
	}{
		{"flatten", "flat", false}, {"flatten", "flat", true},
		{"nest", "nest", true}, {"nest:copy-to-base", "nest --generate-merged-base-profiles", true},
	} {
		t.Run(fmt.Sprintf("%s contexts=%t", c.step, c.contexts), func(t *testing.T) {
			dir, text := t.TempDir(), format(t, "sample-text")
			for seed := range 12 {
				m := maptest.Samples(maptest.SampleKind{Contexts: c.contexts, Probes: seed%2 == 1}).Example(seed)
				if addCallers(&m.Samples); !c.contexts {
					first := slices.Collect(m.Samples.Roots())[0]
					first.Inline(symbolmap.Position{Offset: 9}, "leaf").Total = 5 // so that there is something to flatten
				}
				for root := range m.Samples.Roots() {
					plausible(root.Symbol)
				}
				input := text.Encode(t, m)
				if err := os.WriteFile(filepath.Join(dir, "in"), input, 0o666); err != nil {
					t.Fatal(err)
				}
				args := strings.Fields("merge --sample --text in --convert-sample-profile-layout=" + c.flags)
				want := text.Decode(t, testenv.Run(t, dir, "llvm-profdata-22", args...))
				mustApply(t, m, c.step)
				if diff := maptest.DiffSamples(&want.Samples, &m.Samples); diff != "" {
					t.Fatalf("%s\non\n%s", diff, input)
				}
			}
		})
	}
}
