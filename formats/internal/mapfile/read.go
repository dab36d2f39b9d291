package mapfile

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/proto"

	"github.com/profconv/profconv/internal/inflate"
	"github.com/profconv/profconv/internal/protocol/mapcodec"
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

type reader struct {
	r      *bufio.Reader
	offset uint64
	sum    checksum
	// growth goes on across joined files, which would otherwise each have the free allowance.
	growth  growth
	buffer  bytes.Buffer
	ignored bool
}

// read merges files that follow one another, as cat leaves them.
func read(ctx context.Context, env *plugins.Env, input plugins.Input, source io.Reader) (*symbolmap.Map, error) {
	r, merged := &reader{r: bufio.NewReader(source)}, &symbolmap.Map{}
	for {
		start := r.offset
		m, err := r.file(ctx, func() { env.Progress(r.offset, uint64(input.Size)) })
		if err != nil {
			return nil, err
		}
		if err := merged.Merge(m); err != nil {
			return nil, fmt.Errorf("the map at byte %d does not mix with those before it: %w", start, err)
		}
		if _, err := r.r.Peek(1); err == io.EOF {
			if r.ignored {
				env.Notef(mapcodec.IgnoredNote)
			}
			return merged, nil
		}
	}
}

func (r *reader) file(ctx context.Context, progress func()) (*symbolmap.Map, error) {
	if err := r.header(); err != nil {
		return nil, err
	}
	decoder := mapcodec.Decoder{Ordered: true}
	for ctx.Err() == nil {
		start := r.offset
		stored, plainSize, err := r.block()
		if err != nil {
			return nil, err
		}
		if len(stored) == 0 && plainSize == 0 {
			m, err := decoder.Map()
			if err != nil {
				return nil, fmt.Errorf("the map is invalid: %w; write it again from its sources", err)
			}
			r.ignored = r.ignored || decoder.Ignored()
			return m, nil
		}
		if err := r.decode(stored, plainSize, &decoder); errors.Is(err, mapcodec.ErrLater) {
			return nil, fmt.Errorf("in the block at byte %d, %w; use a newer profconv", start, err)
		} else if err != nil {
			return nil, fmt.Errorf("the block at byte %d is invalid: %w; write the file again from its sources", start, err)
		}
		progress()
	}
	return nil, context.Cause(ctx)
}

func (r *reader) header() error {
	if start, _ := r.r.Peek(len(magic)); !bytes.HasPrefix([]byte(magic), start) {
		if r.offset > 0 {
			return fmt.Errorf("the map ends at byte %d, but other data follows; copy the file again", r.offset)
		}
		return errors.New("it is not in the symbolmap format; leave out --from, and the content decides")
	}
	r.sum, r.growth.nameSizes = 0, nil
	header, err := r.next(uint32(len(magic)) + 4)
	if err != nil {
		return err
	}
	if got := binary.LittleEndian.Uint32(header[len(magic):]); got < 1 || got > latestVersion {
		return fmt.Errorf("it is a symbolmap file of version %d, and this profconv reads versions 1 to %d; use a newer profconv", got, latestVersion)
	}
	return nil
}

// block returns the bytes of a block whose checksum is right. They are valid until the next call.
func (r *reader) block() (stored []byte, plainSize uint64, err error) {
	start := r.offset
	sizes, err := r.next(8)
	if err != nil {
		return nil, 0, err
	}
	plainSize = uint64(binary.LittleEndian.Uint32(sizes[4:]))
	if stored, err = r.next(binary.LittleEndian.Uint32(sizes)); err != nil {
		return nil, 0, err
	}
	var sum [4]byte
	n, err := io.ReadFull(r.r, sum[:])
	if r.offset += uint64(n); err != nil {
		return nil, 0, r.explain(err)
	}
	if checksum(binary.LittleEndian.Uint32(sum[:])) != r.sum {
		return nil, 0, fmt.Errorf("the block at byte %d fails its checksum, so the file is damaged; copy it again", start)
	}
	return stored, plainSize, nil
}

// next allocates only for bytes that arrive.
func (r *reader) next(size uint32) ([]byte, error) {
	r.buffer.Reset()
	n, err := io.CopyN(&r.buffer, r.r, int64(size))
	r.offset += uint64(n)
	r.sum.add(r.buffer.Bytes())
	return r.buffer.Bytes(), r.explain(err)
}

func (r *reader) explain(err error) error {
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return fmt.Errorf("it is cut short at byte %d; copy it again, or check that the command that wrote it succeeded", r.offset)
	}
	return err
}

var errGrowth = errors.New("it grows beyond the limits of the format")

func (r *reader) decode(stored []byte, plainSize uint64, decoder *mapcodec.Decoder) (err error) {
	plain, storedSize := stored, uint64(len(stored))
	if !r.growth.fits(storedSize, plainSize) {
		return errGrowth
	}
	if storedSize != plainSize {
		if plain, err = inflate.Zstd(stored, plainSize); err != nil {
			return err
		}
	}
	chunk := &pluginpb.Chunk{}
	if proto.Unmarshal(plain, chunk) != nil {
		return errors.New("it holds no Chunk message")
	}
	if r.growth.addNames(chunk); !r.growth.fits(storedSize, plainSize) {
		return errGrowth
	}
	r.growth.addBlock(storedSize, plainSize)
	return decoder.Add(chunk)
}
