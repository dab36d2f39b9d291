package instrraw

import (
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/symbolmap"
)

func TestCounterThatNoRunReachesIsDamage(t *testing.T) {
	for _, target := range targets {
		for at := range 11 {
			encode := func(n uint64) []byte {
				f := &symbolmap.Function{Name: "f", Counts: make([]uint64, 11)}
				f.Counts[at] = n
				return runtime{version: 10, target: target}.encode(f)
			}
			_, err := plugintest.New(t, Plugin(), "").Read(inputsOf(encode(1<<56), encode(1<<56+1))...)
			if want := `file1: a counter of "f" is 72057594037927937`; err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%+v, counter %d: the error is %v, want %s", target, at, err, want)
			}
		}
	}
}

// BenchmarkCounters compares the check of a run's counters with their sum.
func BenchmarkCounters(b *testing.B) {
	counts, words := make([]uint64, 1<<16), make([]byte, 8<<16)
	b.Run("check", func(b *testing.B) {
		for b.Loop() {
			counts[0] |= orWords(words)
		}
	})
	b.Run("add", func(b *testing.B) {
		for b.Loop() {
			addWords(counts, words)
		}
	})
}
