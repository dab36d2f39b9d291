package mapcodec

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/symbolmap"
)

// carried lists the fields of the model. Each crosses in a chunk, is derived from those that do, or is empty in a settled map.
var carried = map[string]string{
	"Map":           "Addresses Counters Heap HeapAddresses Provenance Samples",
	"Samples":       "Contexts FlowSensitive NoLines Partial PreInlined Probes listed roots",
	"rootSet":       "list slots unsorted",
	"storedRoot":    "Symbol callers deleted hash key",
	"Frame":         "At Name",
	"Position":      "Discriminator Offset",
	"Symbol":        "Attributes Checksum Head Total backlog conflict counts inlined name targets vtables",
	"backlog":       "late versions",
	"count":         "at n",
	"Target":        "At Count Name",
	"inlinee":       "at symbol",
	"Counters":      "Kind OmittedTraces Version appended buildIDs sorted targets traces",
	"Function":      "Bitmap Counts Hash Name Pseudo Sites Uniform",
	"Value":         "Count Value",
	"repeatedTrace": "Trace times",
	"stackCount":    "key n",
	"Trace":         "Functions Weight",
	"Addresses":     "apart binaries byID events longAddresses period sortedStacks stacks",
	"Event":         "Branches Counted LoneBranches Name Periods Samples Unit",
	"Binary":        "addressCounts branches id index mispredicted notTaken ranges",
	"BinaryID":      "BuildID Origin Path",
	"pairCounts":    "appended sorted",
	"pairCount":     "a b n",
	"Stack":         "Frames Jumps",
	"Jump":          "From To",
	"Address":       "Binary Offset",
	"Heap":          "Allocations callOrder callSites data names",
	"Allocations":   "distinct order owners rows sorted stacks stats tree",
	"stackTree":     "frameIDs frames nodes stackIDs",
	"stackNode":     "callers frame",
	"HeapTable":     "high histograms known low",
	"HeapSite":      "Owner Stack",
	"HeapFrame":     "Column Function Inlined Offset",
	"HeapAddress":   "Binary Offset",
	"DataAccess":    "Cold Count Hash Locations Symbol",
	"Location":      "File Line",
	"Provenance":    "Omitted sources",
	"Source":        "BuildID Event Name Newest Oldest Recordings Samples",
}

func listFields(t reflect.Type, seen map[reflect.Type]bool, fields map[string]string) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		listFields(t.Elem(), seen, fields)
	case reflect.Struct:
		if seen[t] || t.Name() == "" {
			return
		}
		seen[t] = true
		var names []string
		for field := range t.Fields() {
			names = append(names, field.Name)
			listFields(field.Type, seen, fields)
		}
		slices.Sort(names)
		name, _, _ := strings.Cut(t.Name(), "[")
		fields[name] = strings.Join(names, " ")
	}
}

func TestSchemaCoversTheModel(t *testing.T) {
	seen, fields := map[reflect.Type]bool{}, map[string]string{}
	listFields(reflect.TypeFor[symbolmap.Map](), seen, fields)
	listFields(reflect.TypeFor[symbolmap.Stack](), seen, fields)
	listFields(reflect.TypeFor[symbolmap.HeapSite](), seen, fields)
	if diff := cmp.Diff(carried, fields); diff != "" {
		t.Errorf("the model has changed (-known +now). If it holds more than before, carry that in plugin.proto, "+
			"in a field whose number says whether it is required. Then update the list.\n%s", diff)
	}
}

// rarities has what few profiles have, and the fixture lacks.
func rarities() *symbolmap.Map {
	m := maptest.Instrumented(symbolmap.IRLevel, &symbolmap.Function{Name: "kernel", Counts: []uint64{8}, Uniform: []byte{1}})
	m.Samples.NoLines, m.Samples.Root("first").Total = true, 1
	m.Samples.Root("main").AddVTable(symbolmap.Position{Offset: 4, Discriminator: 1}, "_ZTV4Leaf", 100)
	m.Addresses.AddEvent(symbolmap.Event{Name: "branch", Samples: 1, Branches: true, Counted: true, LoneBranches: true})
	m.Settle()
	return m
}

func TestRaritiesCrossOnlyInVersion2(t *testing.T) {
	got, err := Clone(rarities())
	if err != nil {
		t.Fatal(err)
	}
	if diff := maptest.Diff(rarities(), got); diff != "" {
		t.Error(diff)
	}
	if lost := BeyondVersion1(got); lost != "the mark of stacks without lines and the counts of vtables and the uniformity of GPU code" {
		t.Errorf("version 1 loses %q", lost)
	}
}

func TestFixtureUsesTheWholeSchema(t *testing.T) {
	used := map[protoreflect.FullName]bool{}
	for _, chunk := range slices.Concat(encode(t, maptest.Version2()), encode(t, rarities())) {
		eachMessage(chunk.ProtoReflect(), func(message protoreflect.Message) bool {
			message.Range(func(field protoreflect.FieldDescriptor, _ protoreflect.Value) bool {
				used[field.FullName()] = true
				return true
			})
			return true
		})
	}
	var check func(protoreflect.MessageDescriptor)
	check = func(message protoreflect.MessageDescriptor) {
		for i := range message.Fields().Len() {
			if field := message.Fields().Get(i); !used[field.FullName()] {
				t.Errorf("%s is never set", field.FullName())
			} else if field.Message() != nil {
				check(field.Message())
			}
		}
	}
	check((&pluginpb.Chunk{}).ProtoReflect().Descriptor())
}

func TestEveryPartHasACodec(t *testing.T) {
	var parts symbolmap.Parts
	for _, codec := range partCodecs {
		parts |= codec.part
	}
	if missing := symbolmap.AllParts() &^ parts; missing != 0 {
		t.Errorf("there is no codec for %s", missing)
	}
}
