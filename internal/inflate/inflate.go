// Package inflate decompresses sections and whole files, and never allocates for a size that a file merely claims.
package inflate

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
)

// Real sections shrink to a third or a tenth; tables of long, similar names to a fiftieth.
const (
	maxRatio = 200
	// anyRatio is the size up to which the ratio does not matter.
	anyRatio = 64 << 20
	// plausibleRatio bounds the first allocation.
	plausibleRatio = 16
)

// Limit returns the most that compressed bytes may inflate to.
func Limit(compressed uint64) uint64 { return max(anyRatio, compressed*maxRatio) }

// Zlib inflates a zlib stream that claims to hold size bytes.
func Zlib(data []byte, size uint64) ([]byte, error) {
	r, err := zlib.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("the compressed data is damaged: %w", err)
	}
	return readExactly(r, uint64(len(data)), size)
}

// Zstd inflates zstd frames that claim to hold size bytes.
func Zstd(data []byte, size uint64) ([]byte, error) {
	r, err := NewZstdReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return readExactly(r, uint64(len(data)), size)
}

// NewZstdReader returns a streaming decoder whose window is bounded like that of the zstd program.
func NewZstdReader(r io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

func readExactly(r io.Reader, compressed, size uint64) ([]byte, error) {
	if size > Limit(compressed) {
		return nil, fmt.Errorf("%d compressed bytes claim to hold %d, beyond the limit of %d", compressed, size, Limit(compressed))
	}
	out := bytes.NewBuffer(make([]byte, 0, min(size, compressed*plausibleRatio)+bytes.MinRead))
	n, err := out.ReadFrom(io.LimitReader(r, int64(size)+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the compressed data is damaged: %w", err)
	case uint64(n) != size:
		return nil, errors.New("the compressed data is damaged: it does not inflate to its stated size")
	}
	return out.Bytes(), nil
}
