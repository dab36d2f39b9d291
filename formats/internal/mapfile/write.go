package mapfile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/proto"

	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/inflate"
	"github.com/profconv/profconv/internal/protocol/mapcodec"
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

type writer struct {
	w             io.Writer
	compressor    *zstd.Encoder
	sum           checksum
	growth        growth
	plain, packed []byte
}

func write(_ context.Context, env *plugins.Env, m *symbolmap.Map, out io.Writer) (err error) {
	version, encode := uint32(latestVersion), mapcodec.Encode
	if env.Options.Integer("version") == 1 {
		if m, err = forVersion1(env, m); err != nil {
			return err
		}
		version, encode = 1, mapcodec.EncodeVersion1
	}
	w, err := newWriter(out, version)
	if err != nil {
		return err
	}
	if err := encode(m, w.chunk); err != nil {
		return err
	}
	return w.block(nil, 0)
}

// forVersion1 chooses among versions in a copy, as a writer does not change its map.
func forVersion1(env *plugins.Env, m *symbolmap.Map) (*symbolmap.Map, error) {
	if extra := m.Parts() &^ mapcodec.Version1Parts; extra != 0 {
		return nil, fmt.Errorf("version 1 of symbolmap cannot hold %s; leave out version=1", extra)
	}
	m, err := mapcodec.Clone(m)
	if err != nil {
		return nil, err
	}
	harness.Finalize(m, env)
	if lost := mapcodec.BeyondVersion1(m); lost != "" {
		env.Notef("version 1 of symbolmap leaves out %s", lost)
	}
	return m, nil
}

// newWriter writes the header.
func newWriter(out io.Writer, version uint32) (*writer, error) {
	compressor, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
	if err != nil {
		return nil, err
	}
	w := &writer{w: out, compressor: compressor}
	return w, w.put(binary.LittleEndian.AppendUint32([]byte(magic), version))
}

func (w *writer) chunk(chunk *pluginpb.Chunk) (err error) {
	if w.plain, err = (proto.MarshalOptions{Deterministic: true}).MarshalAppend(w.plain[:0], chunk); err != nil {
		return err
	}
	w.packed = w.compressor.EncodeAll(w.plain, w.packed[:0])
	w.growth.addNames(chunk)
	stored, size := w.packed, uint64(len(w.plain))
	if packed := uint64(len(stored)); packed >= size || size > inflate.Limit(packed) || !w.growth.fits(packed, size) {
		stored = w.plain
	}
	if size > math.MaxInt32 || !w.growth.fits(uint64(len(stored)), size) {
		return errors.New("a function or the names are too large for the symbolmap format; drop the largest with --step filter")
	}
	w.growth.addBlock(uint64(len(stored)), size)
	return w.block(stored, uint32(size))
}

func (w *writer) block(stored []byte, plainSize uint32) error {
	sizes := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, uint32(len(stored))), plainSize)
	if err := w.put(sizes); err != nil {
		return err
	}
	if err := w.put(stored); err != nil {
		return err
	}
	return binary.Write(w.w, binary.LittleEndian, w.sum)
}

func (w *writer) put(data []byte) error {
	w.sum.add(data)
	_, err := w.w.Write(data)
	return err
}
