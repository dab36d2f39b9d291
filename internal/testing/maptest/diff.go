package maptest

import (
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/profconv/profconv/symbolmap"
)

// Diff returns how two settled maps differ in any field, private ones too, or "" if they do not.
func Diff(want, got *symbolmap.Map) string {
	private := cmp.Options{cmp.Exporter(func(reflect.Type) bool { return true }), cmpopts.EquateEmpty()}
	return cmp.Diff(want, got, private,
		cmpopts.IgnoreFields(symbolmap.Samples{}, "roots"), // in the order in which they came
		cmp.Transformer("dump", dumpAddresses),
		cmp.Transformer("heap", func(a symbolmap.Allocations[symbolmap.HeapFrame]) []string { return dumpAllocations(&a, a.Frame) }),
		cmp.Transformer("raw", func(a symbolmap.Allocations[symbolmap.HeapAddress]) []string { return dumpAllocations(&a, a.Frame) })) +
		cmp.Diff(slices.Collect(want.Samples.Roots()), slices.Collect(got.Samples.Roots()), private)
}

// dumpAddresses hides only the order in which the binaries were added.
func dumpAddresses(addresses symbolmap.Addresses) string {
	var out strings.Builder
	place := func(address symbolmap.Address) {
		if address.Binary != nil {
			fmt.Fprintf(&out, " %#v+%d", address.Binary.ID(), address.Offset)
		}
		out.WriteString(",")
	}
	for a := range addresses.Versions() {
		fmt.Fprintf(&out, "period %d, events %#v\n", a.Period(), slices.Collect(a.Events()))
		for b := range a.Binaries() {
			fmt.Fprintf(&out, "%#v\n%v\n%v\n%v\n%v\n%v\n", b.ID(), maps.Collect(b.Hits()), maps.Collect(b.Ranges()),
				maps.Collect(b.Branches()), maps.Collect(b.Mispredicted()), maps.Collect(b.NotTaken()))
		}
		for stack, n := range a.Stacks() {
			for _, frame := range stack.Frames {
				place(frame)
			}
			for _, jump := range stack.Jumps {
				out.WriteString(" jump")
				place(jump.From)
				place(jump.To)
			}
			fmt.Fprintln(&out, " count", n)
		}
	}
	return out.String()
}

type allocations interface {
	NumFrames() int
	NumStacks() int
	Pop(symbolmap.StackID) (symbolmap.StackID, symbolmap.FrameID)
	All() iter.Seq2[symbolmap.HeapSite, *symbolmap.HeapStats]
}

// dumpAllocations hides only where the statistics are stored. The numbers of frames and stacks count, and so does the order.
func dumpAllocations[F any](a allocations, frame func(symbolmap.FrameID) F) (lines []string) {
	for id := range symbolmap.FrameID(a.NumFrames()) {
		lines = append(lines, fmt.Sprint("frame ", frame(id)))
	}
	for stack := range symbolmap.StackID(a.NumStacks()) {
		lines = append(lines, "stack "+fmt.Sprint(a.Pop(stack+1)))
	}
	for site, stats := range a.All() {
		lines = append(lines, fmt.Sprint("site ", site, maps.Collect(stats.Fields()), stats.Histogram))
	}
	return lines
}
