package main

import "testing"

func TestProjection(t *testing.T) {
	// Two seconds on one core, then sixteen that two cores share.
	m := measurement{wall: 2 + 8, cpu: 2 + 16}
	if serial, on16 := m.serial(2), m.projected(2, 16); serial != 2 || on16 != 2+1 {
		t.Errorf("%g s are serial, and 16 cores take %g s", serial, on16)
	}
	if waiting := (measurement{wall: 5, cpu: 1}); waiting.serial(2) != 1 {
		t.Errorf("%g s of 1 are serial", waiting.serial(2))
	}
}
