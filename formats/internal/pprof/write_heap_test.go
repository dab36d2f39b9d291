package pprof

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/symbolmap"
)

func TestHeapProfile(t *testing.T) {
	var m symbolmap.Map
	h := &m.Heap
	frame := func(name string, offset uint32, inlined bool) symbolmap.FrameID {
		return h.Intern(symbolmap.HeapFrame{Function: h.AddName(name), Offset: offset, Inlined: inlined})
	}
	for offset, lifetime := range []uint64{10, 400_000} {
		var stats symbolmap.HeapStats
		stats.Set(symbolmap.AllocCount, 2)
		stats.Set(symbolmap.TotalSize, 64)
		stats.Set(symbolmap.TotalLifetime, lifetime)
		h.Add(symbolmap.HeapSite{Stack: h.Stack(frame("grab", 5, true), frame("make", 6, false), frame("main", uint32(offset), false))}, &stats)
	}
	m.Settle()
	p, err := profile.ParseData(plugintest.New(t, Plugin(), "").Encode(t, &m))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range p.Sample {
		text := fmt.Sprint(s.Value)
		for _, location := range s.Location {
			for _, line := range location.Line {
				text += fmt.Sprintf(" %s:%d", line.Function.Name, line.Line)
			}
			text += ";"
		}
		got = append(got, text)
	}
	want := []string{"[2 64 0 0 10] grab:5 make:6; main:0;", "[2 64 2 64 400000] grab:5 make:6; main:1;"}
	if !slices.Equal(got, want) || p.SampleType[1].Type != p.DefaultSampleType || p.SampleType[3].Type != "cold_space" {
		t.Errorf("got %q in\n%v", got, p)
	}
}
