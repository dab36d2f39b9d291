package symbolmap_test

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/symbolmap"
)

func TestArithmeticSaturates(t *testing.T) {
	clamp := func(n *big.Int) uint64 {
		if n.IsUint64() {
			return n.Uint64()
		}
		return math.MaxUint64
	}
	maptest.Check(t, func(t *rapid.T) {
		a, b := rapid.Uint64().Draw(t, "a"), rapid.Uint64().Draw(t, "b")
		x, y := new(big.Int).SetUint64(a), new(big.Int).SetUint64(b)
		if got, want := symbolmap.Add(a, b), clamp(new(big.Int).Add(x, y)); got != want {
			t.Fatalf("Add = %d, want %d", got, want)
		}
		if got, want := symbolmap.Multiply(a, b), clamp(new(big.Int).Mul(x, y)); got != want {
			t.Fatalf("Multiply = %d, want %d", got, want)
		}
	})
}
