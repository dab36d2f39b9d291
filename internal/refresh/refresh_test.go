package refresh

import (
	"math/rand/v2"
	"testing"

	"github.com/profconv/profconv/internal/binary/outline"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// madeUp fills a symbol with counts and calls of the example's functions at any positions, and returns its total.
func madeUp(random *rand.Rand, s *symbolmap.Symbol, names []string, depth int) uint64 {
	position := func() symbolmap.Position {
		return symbolmap.Position{Offset: uint32(random.IntN(14)-2) & 0xffff, Discriminator: uint32(random.IntN(5) / 3)}
	}
	s.Head, s.Total = random.Uint64N(50), s.Total+random.Uint64N(1000)
	for range random.IntN(8) {
		s.AddCount(position(), random.Uint64N(100))
	}
	for range random.IntN(3) {
		s.AddTarget(position(), names[random.IntN(len(names))], random.Uint64N(100))
	}
	for range random.IntN(3 - depth) {
		if at, name := position(), names[random.IntN(len(names))]; s.FindInlined(at, name) == nil {
			s.Total += madeUp(random, s.Inline(at, name), names, depth+1)
		}
	}
	return s.Total
}

// FuzzAccount holds that whatever the profile, its weight and its calls are accounted for, and the result is valid.
func FuzzAccount(f *testing.F) {
	for seed := range uint64(60) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		random, probes := rand.New(rand.NewPCG(seed, 0)), seed%2 == 1
		binary := []plugins.Binary{{Path: testenv.Path("testdata", "example", []string{"app", "app-probes"}[seed%2])}}
		build, err := outline.Read(t.Context(), &plugins.Env{}, binary, outline.Options{Probes: probes})
		if err != nil {
			t.Fatal(err)
		}
		names := []string{"gone", "_ZN2v24mainEv"}
		for _, function := range build.Functions {
			if len(function.Sites) > 0 {
				names = append(names, function.Name)
			}
		}
		var m symbolmap.Map
		m.Samples.Probes, m.Samples.Contexts = probes, seed%5 == 0
		var weight, calls uint64
		for _, name := range names {
			var callers []symbolmap.Frame
			if m.Samples.Contexts {
				callers = []symbolmap.Frame{{Name: names[random.IntN(len(names))], At: symbolmap.Position{Offset: random.Uint32N(9)}}}
			}
			root := m.Samples.Root(name, callers...)
			weight += madeUp(random, root, names, 0)
			for s := range root.Tree() {
				if probes {
					s.Checksum = 1 + random.Uint64N(2)
				}
				for target := range s.Targets() {
					calls += target.Count
				}
			}
		}
		m.Settle()
		options := Options{New: binary, Reshape: true, KeepMissing: seed%7 == 0}
		if seed%3 == 0 {
			options.Old = binary
		}
		r, err := New(t.Context(), &plugins.Env{}, &m.Samples, options)
		if err != nil {
			t.Fatal(err)
		}
		result, err := r.Run(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if result.Weight.Total() != weight || result.Calls.Total() != calls {
			t.Errorf("the account has the weights %v and the calls %v, want sums of %d and %d", result.Weight, result.Calls, weight, calls)
		}
		if err := (&symbolmap.Map{Samples: *result.Samples}).Validate(); err != nil {
			t.Error(err)
		}
	})
}
