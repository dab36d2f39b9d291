//go:build unix

package host_test

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/plugins/host"
	"github.com/profconv/profconv/symbolmap"
)

// millionNodes returns 20,000 functions with 50 nodes each, drawn from 50,000 names of the length that C++ gives.
func millionNodes() *symbolmap.Map {
	random := rand.New(rand.NewPCG(1, 2))
	names := make([]string, 50_000)
	for i := range names {
		names[i] = fmt.Sprintf("_ZN7project6module9Component%dINSt3__16vectorIiNS2_9allocatorIiEEEEE7processERKS6_m", i)
	}
	m := &symbolmap.Map{}
	for _, name := range names[:20_000] {
		nodes := []*symbolmap.Symbol{m.Samples.Root(name)}
		for len(nodes) < 50 {
			at := symbolmap.Position{Offset: uint32(len(nodes)), Discriminator: random.Uint32N(2)}
			nodes = append(nodes, nodes[random.IntN(len(nodes))].Inline(at, names[random.IntN(len(names))]))
		}
		for _, node := range nodes {
			node.Total = random.Uint64N(1_000_000)
			for line := range 1 + random.Uint32N(5) {
				node.AddCount(symbolmap.Position{Offset: 2 * line, Discriminator: random.Uint32N(2)}, random.Uint64N(100_000))
			}
			if random.IntN(4) == 0 {
				node.AddTarget(symbolmap.Position{Offset: 1}, names[random.IntN(len(names))], random.Uint64N(100_000))
			}
		}
	}
	m.Settle()
	return m
}

// BenchmarkRoundTrip compares a map's way to a plugin and back with its way to sample-text in memory and back.
// Both end with a map that is checked and settled.
func BenchmarkRoundTrip(b *testing.B) {
	original, env := millionNodes(), &plugins.Env{}
	b.Run("plugin", func(b *testing.B) {
		identity := named(b, start(b, "profconv-honest", host.Config{}).Plugins(), "identity")
		for b.Loop() {
			m := *original
			if err := identity.Transform(b.Context(), env, &m); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("text", func(b *testing.B) {
		text := named(b, builtin(), "sample-text")
		for b.Loop() {
			var written bytes.Buffer
			if err := text.Write(b.Context(), env, original, &written); err != nil {
				b.Fatal(err)
			}
			m, err := text.Read(b.Context(), env, []plugins.Input{streamOf("text", 1, func() io.Reader { return &written })})
			if err == nil {
				err = m.Validate()
			}
			if err != nil {
				b.Fatal(err)
			}
			m.Settle()
		}
	})
}
