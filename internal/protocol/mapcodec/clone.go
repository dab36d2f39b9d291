package mapcodec

import (
	"google.golang.org/protobuf/proto"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/symbolmap"
)

// Clone returns a copy of a settled map that shares no storage with it.
func Clone(m *symbolmap.Map) (*symbolmap.Map, error) {
	var d Decoder
	if err := Encode(m, func(chunk *pluginpb.Chunk) error { return d.Add(proto.CloneOf(chunk)) }); err != nil {
		return nil, err
	}
	return d.Trusted(), nil
}
