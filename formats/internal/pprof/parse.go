package pprof

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
)

func detect(head []byte) bool {
	_, isGperftools := gperftoolsLayout(head)
	return isGperftools || isHeapText(head) || isProto(head)
}

func isHeapText(data []byte) bool { return bytes.HasPrefix(data, []byte("heap profile: ")) }

func parse(data []byte) (p *profile.Profile, err error) {
	if isProto(data[:min(len(data), plugins.HeadSize)]) && tooDense(data) {
		return nil, fmt.Errorf("it has over a million entries of less than %d bytes on average, which no profiler writes; profile the program again", leastMeanEntry)
	}
	// The library is not hardened, so a panic in it means bad input too.
	err = parallel.Guard(func() (err error) {
		if layout, isGperftools := gperftoolsLayout(data); isGperftools {
			p, err = parseGperftools(data, layout)
		} else if isHeapText(data) {
			p, err = profile.ParseData(data)
		} else if p, err = profile.ParseUncompressed(data); err == nil {
			err = p.CheckValid()
		}
		return err
	})
	if errors.Is(err, parallel.ErrInternal) {
		err = errors.New("it cannot be decoded")
	}
	if err != nil {
		return nil, fmt.Errorf("the pprof profile is damaged or cut short (%w); copy it again, or let the program stop its profiler before it exits", err)
	}
	return p, nil
}

// The library spends over a hundred bytes on each entry, however short it is.
const (
	leastMeanEntry = 8
	anyDensity     = 1 << 20 // entries up to which their size does not matter
)

func tooDense(data []byte) bool {
	limit := max(anyDensity, len(data)/leastMeanEntry)
	c := cursor.New("the profile", data)
	for entries := 0; c.Len() > 0 && c.Err() == nil; entries++ {
		if nextField(&c); entries > limit {
			return true
		}
	}
	return false
}

// The wire types of protocol buffers, and the fields of profile.proto.
const (
	varintWire = 0
	bytesWire  = 2

	stringField  = 6
	commentField = 13
	lastField    = 15
	// messageFields has a bit for sample types, samples, mappings, locations, functions and the period's type.
	messageFields = 1<<1 | 1<<2 | 1<<3 | 1<<4 | 1<<5 | 1<<11
)

// isProto goes by the fields, since profile.proto has no magic number. The last may be cut off.
func isProto(head []byte) bool {
	c := cursor.New("the head", head)
	messages, strings := 0, 0
	for c.Len() > 0 {
		field, wire, content := nextField(&c)
		if c.Err() != nil {
			break
		}
		isMessage := field <= lastField && messageFields>>field&1 != 0
		switch {
		case field == 0 || field > lastField || wire != varintWire && wire != bytesWire:
			return false
		case field != commentField && (wire == bytesWire) != (isMessage || field == stringField):
			return false
		case isMessage && !isMessageOfProfile(content), field == stringField && strings == 0 && len(content) > 0:
			return false
		case isMessage && len(content) > 0:
			messages++
		case field == stringField:
			strings++
		}
	}
	return messages+strings >= 2
}

func isMessageOfProfile(content []byte) bool {
	c := cursor.New("a message", content)
	for c.Len() > 0 {
		if field, wire, _ := nextField(&c); field == 0 || field > lastField || wire != varintWire && wire != bytesWire {
			return false
		}
	}
	return c.Err() == nil
}

func nextField(c *cursor.Cursor) (field, wire uint64, content []byte) {
	tag := c.ULEB()
	if value := c.ULEB(); tag&7 == bytesWire {
		content = c.Bytes(value)
	}
	return tag >> 3, tag & 7, content
}
