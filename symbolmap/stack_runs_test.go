package symbolmap

import (
	"slices"
	"testing"
)

func TestStacksBetweenAreRunsOfAll(t *testing.T) {
	var halves [2]Map
	const n = 100
	for i := range uint64(n) {
		a := &halves[i%2].Addresses
		lib, app := a.Binary(BinaryID{Path: "lib"}), a.Binary(BinaryID{Path: "app"})
		// Only one half has addresses that take the long form.
		far := Address{lib, i % 2 << 40}
		a.AddStack(Stack{Frames: []Address{{app, n - i}}, Jumps: []Jump{{Address{app, i}, Address{app, 1<<32 - 1 - i}}, {far, Address{}}}}, i+1)
	}
	if err := halves[0].Merge(&halves[1]); err != nil {
		t.Fatal(err)
	}
	a, i := &halves[0].Addresses, uint64(n)
	lib, app := a.Binary(BinaryID{Path: "lib"}), a.Binary(BinaryID{Path: "app"})
	for _, run := range [][2]int{{0, 1}, {1, 1}, {1, 40}, {40, n}} {
		for stack, count := range a.StacksBetween(run[0], run[1]) {
			i--
			want := []Jump{{Address{app, i}, Address{app, 1<<32 - 1 - i}}, {Address{lib, i % 2 << 40}, Address{}}}
			if count != i+1 || stack.Frames[0] != (Address{app, n - i}) || !slices.Equal(stack.Jumps, want) {
				t.Fatalf("stack %d is %v x%d", i, stack, count)
			}
		}
	}
	if i != 0 {
		t.Errorf("%d stacks are missing", i)
	}
}
