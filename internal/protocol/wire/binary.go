package wire

import (
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/plugins"
)

// EncodeBinary translates the answer of FindBinary.
func EncodeBinary(b plugins.Binary) *pluginpb.FoundBinary {
	found := &pluginpb.FoundBinary{Path: []byte(b.Path), DebugPath: []byte(b.DebugPath), InPlace: b.InPlace, ByName: b.ByName}
	if l := b.Layout; l != nil {
		found.Layout = &pluginpb.Layout{KernelText: l.KernelText, KernelStext: l.KernelStext}
		for _, s := range l.Segments {
			found.Layout.Segments = append(found.Layout.Segments, &pluginpb.Segment{Offset: s.Offset, Address: s.Address, Size: s.Size, Executable: s.Executable})
		}
	}
	return found
}

// DecodeBinary translates the answer of FindBinary, which may be nil.
func DecodeBinary(found *pluginpb.FoundBinary) plugins.Binary {
	b := plugins.Binary{Path: string(found.GetPath()), DebugPath: string(found.GetDebugPath()), InPlace: found.GetInPlace(), ByName: found.GetByName()}
	if l := found.GetLayout(); l != nil {
		b.Layout = &plugins.Layout{KernelText: l.KernelText, KernelStext: l.KernelStext}
		for _, s := range l.Segments {
			b.Layout.Segments = append(b.Layout.Segments, plugins.Segment{Offset: s.Offset, Address: s.Address, Size: s.Size, Executable: s.Executable})
		}
	}
	return b
}
