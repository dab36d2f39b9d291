package main

import "testing"

func TestMeasureExact(t *testing.T) {
	// 16 and 8 bytes of two pages run 100 times, and 10 bytes of a third once. One branch comes from a library.
	const exact = "2\nff0-1007:100\n3000-3009:1\n3\n1007->ff0:99\n1007->3000:1\nfffffffffffff001->ff0:1\n"
	if taken, pages := measureExact(exact); taken != 100 || pages != 2 {
		t.Errorf("got %d taken branches and %d pages", taken, pages)
	}
}

func TestNearlySameEdges(t *testing.T) {
	peer := write(t, "1 f 4 1 f 9 0 1000\n1 f 4 1 f 6 0 1\n")
	for ours, want := range map[string]bool{"1 f 4 1 f 9 0 999\n": true, "1 f 4 1 f 6 0 1000\n": false, "": false} {
		if how, err := nearlySameEdges(write(t, ours), peer); (err == nil) != want {
			t.Errorf("%q: got %q, %v", ours, how, err)
		}
	}
}
