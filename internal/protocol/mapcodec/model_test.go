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
	"Map":           "Addresses Counters Samples",
	"Samples":       "Contexts FlowSensitive Partial PreInlined Probes listed order roots",
	"Root":          "Callers Symbol",
	"Frame":         "At Name",
	"Position":      "Discriminator Offset",
	"Symbol":        "Attributes Checksum Head Total backlog counts inlined name rival targets",
	"backlog":       "late rivals",
	"count":         "at n",
	"Target":        "At Count Name",
	"inlinee":       "at symbol",
	"Counters":      "Kind OmittedTraces Version appended buildIDs sorted targets traces",
	"Function":      "Bitmap Counts Hash Name Pseudo Sites",
	"Value":         "Count Value",
	"repeatedTrace": "Trace times",
	"stackCount":    "key n",
	"Trace":         "Functions Weight",
	"Addresses":     "binaries byID events sortedStacks stacks",
	"Event":         "Branches Counted Name Samples",
	"Binary":        "branches hits id index ranges",
	"BinaryID":      "BuildID Origin Path",
	"pairCounts":    "appended sorted",
	"pairCount":     "a b n",
	"Stack":         "Frames Jumps",
	"Jump":          "From To",
	"Address":       "Binary Offset",
}

func listFields(t reflect.Type, fields map[string]string) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		listFields(t.Elem(), fields)
	case reflect.Struct:
		if _, seen := fields[t.Name()]; seen || t.Name() == "" {
			return
		}
		fields[t.Name()] = ""
		var names []string
		for field := range t.Fields() {
			names = append(names, field.Name)
			listFields(field.Type, fields)
		}
		slices.Sort(names)
		fields[t.Name()] = strings.Join(names, " ")
	}
}

func TestSchemaCoversTheModel(t *testing.T) {
	fields := map[string]string{}
	listFields(reflect.TypeFor[symbolmap.Map](), fields)
	listFields(reflect.TypeFor[symbolmap.Stack](), fields)
	if diff := cmp.Diff(carried, fields); diff != "" {
		t.Errorf("the model has changed (-known +now). If it holds more than before, carry that in plugin.proto, "+
			"under a new version of the protocol and of the symbolmap format. Then update the list.\n%s", diff)
	}
}

func TestVersion1UsesTheWholeSchema(t *testing.T) {
	used := map[protoreflect.FullName]bool{}
	for _, chunk := range encode(t, maptest.Version1()) {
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
