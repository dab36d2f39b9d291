package mapcodec

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/symbolmap"
)

// Decoder builds a map from chunks of either version. The zero value is ready to use.
type Decoder struct {
	// Ordered refuses rows that are not in the order that [Encode] gives them, where that order matters:
	// putting them in place takes quadratic time, which a file must not be able to ask for.
	Ordered bool

	m        symbolmap.Map
	names    []string
	binaries []numberedBinary
	// recording is the addresses since the latest Recording message.
	recording *symbolmap.Addresses
	// path is the latest symbol at each depth.
	path                    []level
	callers                 []symbolmap.Frame
	lastTrace               symbolmap.Trace
	lastEvent               *symbolmap.Event
	heapIDs, heapAddressIDs heapIDs
	heapBinaries            []symbolmap.BinaryID
	ignored                 bool
	// err is the first error, so that tables are read straight down.
	err error
}

// Add adds a chunk to the map, and takes over its storage. After an error the decoder is of no more use.
func (d *Decoder) Add(chunk *pluginpb.Chunk) error {
	d.checkUnknownFields(chunk)
	for _, name := range chunk.Names {
		d.names = append(d.names, string(name))
	}
	for _, codec := range partCodecs {
		codec.decode(d, chunk)
	}
	d.provenance(chunk.Provenance)
	return d.err
}

// Map returns the map of all chunks, if it is valid.
func (d *Decoder) Map() (*symbolmap.Map, error) {
	m := d.Trusted()
	if d.err != nil {
		return nil, d.err
	}
	if err := m.Validate(); err != nil {
		return nil, err
	}
	return m, nil
}

// Trusted returns the map of all chunks, whose sender has already validated it.
func (d *Decoder) Trusted() *symbolmap.Map {
	d.endRecording()
	return new(d.m) // a copy, so that the map does not keep the decoder alive
}

func (d *Decoder) failf(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

func (d *Decoder) outOfOrder(table string) {
	if d.Ordered {
		d.failf("the %s are out of order", table)
	}
}

// Ignored reports whether the chunks had fields of a later release that are safe to ignore.
func (d *Decoder) Ignored() bool { return d.ignored }

// IgnoredNote is what to tell the user then.
const IgnoredNote = "some optional tables of a later release are left out; a newer release keeps them"

// firstOptionalField is the number from which the fields of a chunk and of its tables are safe to ignore.
const firstOptionalField = 1000

// checkUnknownFields keeps data of a later release from being lost in silence.
func (d *Decoder) checkUnknownFields(chunk *pluginpb.Chunk) {
	eachMessage(chunk.ProtoReflect(), func(message protoreflect.Message) bool {
		for rest := message.GetUnknown(); len(rest) > 0; {
			number, _, size := protowire.ConsumeField(rest)
			if size < 0 || number < firstOptionalField {
				d.failf("a %s message has a field, %d, that %w", message.Descriptor().Name(), number, ErrLater)
				break
			}
			d.ignored, rest = true, rest[size:]
		}
		return d.err == nil
	})
}

// ErrLater marks a required field that this release does not know.
var ErrLater = errors.New("only a later release knows")

// eachMessage visits a message and, if visit returns true, those in it.
func eachMessage(message protoreflect.Message, visit func(protoreflect.Message) bool) {
	if !visit(message) {
		return
	}
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Kind() != protoreflect.MessageKind:
		case field.IsList():
			for i := range value.List().Len() {
				eachMessage(value.List().Get(i).Message(), visit)
			}
		default:
			eachMessage(value.Message(), visit)
		}
		return true
	})
}

func (d *Decoder) name(index uint32) string {
	if uint64(index) >= uint64(len(d.names)) {
		d.failf("the name %d is used, but there are only %d names", index, len(d.names))
		return ""
	}
	return d.names[index]
}

// fill gives each column of a table as many rows as the first one has.
func fill[T uint32 | uint64](d *Decoder, table string, rows int, columns ...*[]T) {
	var zeros []T
	for _, column := range columns {
		if len(*column) == rows {
			continue
		}
		if len(*column) > 0 {
			d.failf("the table of %s has columns of %d and of %d rows", table, rows, len(*column))
		}
		if zeros == nil {
			zeros = make([]T, rows)
		}
		*column = zeros
	}
}

// claim checks that the rows of one table share out exactly the rows of another.
func (d *Decoder) claim(table string, rows int, claims ...[]uint32) {
	var sum uint64
	for _, column := range claims {
		for _, n := range column {
			sum += uint64(n)
		}
	}
	if sum != uint64(rows) {
		d.failf("%d rows of %s are claimed, but there are %d", sum, table, rows)
	}
}

// enum narrows a value of the schema to one of the model, whose own check then finds what is unknown.
func enum[T ~uint8, E ~int32](d *Decoder, what string, value E) T {
	if E(T(value)) != value {
		d.failf("the %s %d is unknown", what, int32(value))
	}
	return T(value)
}

// orEmpty stands in for a table that is absent.
func orEmpty[T any](table *T) *T {
	if table == nil {
		return new(T)
	}
	return table
}
