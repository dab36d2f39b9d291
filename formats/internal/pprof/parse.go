package pprof

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
)

func detect(head []byte) bool {
	_, isGperftools := gperftoolsLayout(head)
	return isGperftools || isHeapText(head) || isProto(head)
}

const heapTextMagic = "heap profile: "

func isHeapText(data []byte) bool { return bytes.HasPrefix(data, []byte(heapTextMagic)) }

func parse(env *plugins.Env, data []byte) (p *profile.Profile, err error) {
	if isProto(data[:min(len(data), plugins.HeadSize)]) && tooDense(data) {
		return nil, fmt.Errorf("it has over a million entries of less than %d bytes on average, which no profiler writes; profile the program again", leastMeanEntry)
	}
	switch layout, isGperftools := gperftoolsLayout(data); {
	case isGperftools:
		p, err = parseGperftools(env, data, layout)
	case isHeapText(data) && bytes.Contains(data, []byte("\n"+heapTextMagic)):
		err = cursor.ErrJoined
	case isHeapText(data):
		err = guard(func() error { p, err = profile.ParseData(data); return err })
	default:
		err = guard(func() error {
			if p, err = profile.ParseUncompressed(data); err != nil {
				return err
			}
			return p.CheckValid()
		})
		if err != nil && hasTwoStringTables(data) {
			err = cursor.ErrJoined
		}
	}
	switch {
	case errors.Is(err, cursor.ErrJoined):
		return nil, fmt.Errorf("other data follows the profile: %w", err)
	case err != nil:
		return nil, fmt.Errorf("the pprof profile is damaged or cut short (%w); copy it again, or let the program stop its profiler before it exits", err)
	}
	return p, nil
}

// guard is for calls of the library alone. That is not hardened, so a panic in it means bad input too.
func guard(call func() error) error {
	err := parallel.Guard(call)
	if errors.Is(err, parallel.ErrInternal) {
		return errors.New("it cannot be decoded")
	}
	return err
}

// The library spends over a hundred bytes on each entry, however short it is.
const (
	leastMeanEntry = 8
	anyDensity     = 1 << 20 // entries up to which their size does not matter
)

func tooDense(data []byte) bool {
	for left := max(anyDensity, len(data)/leastMeanEntry); left >= 0; left-- {
		_, _, n := protowire.ConsumeField(data)
		if n < 0 {
			return false
		}
		data = data[n:]
	}
	return true
}

// The fields of profile.proto.
const (
	stringField  = 6
	commentField = 13
	lastField    = 15
	// messageFields has a bit for sample types, samples, mappings, locations, functions and the period's type.
	messageFields = 1<<1 | 1<<2 | 1<<3 | 1<<4 | 1<<5 | 1<<11
)

// isProto goes by the fields, since profile.proto has no magic number. The last may be cut off.
func isProto(head []byte) bool {
	messages, strings := 0, 0
	err := eachField(head, func(field protowire.Number, wire protowire.Type, content []byte) bool {
		isMessage := messageFields>>field&1 != 0
		switch {
		case field != commentField && (wire == protowire.BytesType) != (isMessage || field == stringField):
			return false
		case isMessage && !isMessageOfProfile(content), field == stringField && strings == 0 && len(content) > 0:
			return false
		case isMessage && len(content) > 0:
			messages++
		case field == stringField:
			strings++
		}
		return true
	})
	return (err == nil || errors.Is(err, io.ErrUnexpectedEOF)) && messages+strings >= 2
}

func isMessageOfProfile(content []byte) bool {
	return eachField(content, func(protowire.Number, protowire.Type, []byte) bool { return true }) == nil
}

// hasTwoStringTables goes by the empty string that each starts with.
func hasTwoStringTables(data []byte) bool {
	tables := 0
	_ = eachField(data, func(field protowire.Number, _ protowire.Type, content []byte) bool { // damage ends the search
		if field == stringField && len(content) == 0 {
			tables++
		}
		return true
	})
	return tables > 1
}

var errForeignField = errors.New("a field is not of profile.proto")

// eachField fails at a field that no message of profile.proto can have, or that fits rejects.
func eachField(data []byte, fits func(field protowire.Number, wire protowire.Type, content []byte) bool) error {
	for len(data) > 0 {
		field, wire, tagSize := protowire.ConsumeTag(data)
		if tagSize < 0 {
			return protowire.ParseError(tagSize)
		}
		var content []byte
		var size int
		switch {
		case field <= lastField && wire == protowire.VarintType:
			_, size = protowire.ConsumeVarint(data[tagSize:])
		case field <= lastField && wire == protowire.BytesType:
			content, size = protowire.ConsumeBytes(data[tagSize:])
		default:
			return errForeignField
		}
		if size < 0 {
			return protowire.ParseError(size)
		}
		if !fits(field, wire, content) {
			return errForeignField
		}
		data = data[tagSize+size:]
	}
	return nil
}
