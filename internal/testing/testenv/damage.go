package testenv

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/profconv/profconv/internal/parallel"
)

// Survive fails the test if parse panics or reports a panic. Any other error is fine.
func Survive(t testing.TB, parse func() error) {
	t.Helper()
	if err := parallel.Guard(parse); errors.Is(err, parallel.ErrInternal) {
		t.Fatal(err)
	}
}

// Damage gives parse the data cut at every length, then seeded copies with a few bytes changed.
func Damage(t testing.TB, data []byte, copies int, parse func([]byte) error) {
	t.Helper()
	for n := range data {
		Survive(t, func() error { return parse(data[:n:n]) })
	}
	random := rand.New(rand.NewPCG(1, uint64(len(data))))
	for range copies {
		damaged := bytes.Clone(data)
		for range 1 + random.IntN(4) {
			damaged[random.IntN(len(damaged))] = []byte{0, 0xff, 0x80, byte(random.Uint32())}[random.IntN(4)]
		}
		Survive(t, func() error { return parse(damaged) })
	}
}
