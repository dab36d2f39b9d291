package inflate

import (
	"bytes"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"

	"github.com/profconv/profconv/internal/fileio"
)

var gzipMagic, zstdMagic = []byte("\x1f\x8b\x08"), []byte("\x28\xb5\x2f\xfd")

// MagicSize is how much of a file's start IsGzip and IsCompressed need.
const MagicSize = 4

// IsGzip reports whether a file starts as one of gzip does.
func IsGzip(head []byte) bool { return bytes.HasPrefix(head, gzipMagic) }

// IsCompressed reports whether a file starts as one of gzip or zstd does.
func IsCompressed(head []byte) bool { return IsGzip(head) || bytes.HasPrefix(head, zstdMagic) }

// maxCredit bounds what a stream may save up, or harmless bytes at its start would pay for a bomb behind them.
const maxCredit = 2 * anyRatio

// stream refuses to grow beyond what real files do, and explains the decoder's errors.
type stream struct {
	io.ReadCloser
	packed fileio.CountingReader
	// credit is what may still come out of the packed bytes up to credited.
	credit, credited uint64
}

// NewStream inflates a compressed file that starts with head. Closing the stream leaves r open.
func NewStream(r io.Reader, head []byte) (io.ReadCloser, error) {
	s := &stream{packed: fileio.CountingReader{Reader: r}, credit: anyRatio}
	var err error
	switch {
	case IsGzip(head):
		s.ReadCloser, err = gzip.NewReader(&s.packed)
	case bytes.HasPrefix(head, xzMagic):
		s.ReadCloser, err = newXZReader(&s.packed)
	default:
		s.ReadCloser, err = NewZstdReader(&s.packed)
	}
	if err != nil {
		return nil, damaged(err)
	}
	return s, nil
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	s.credit = min(s.credit+(s.packed.Count-s.credited)*maxRatio, maxCredit)
	s.credited = s.packed.Count
	if uint64(n) > s.credit {
		return 0, fmt.Errorf("before its byte %d it inflates beyond the limit of %d times its size; decompress it yourself if it is sound", s.credited, maxRatio)
	}
	s.credit -= uint64(n)
	if err != nil && err != io.EOF {
		err = damaged(err)
	}
	return n, err
}

func damaged(err error) error {
	return fmt.Errorf("its compression is damaged or cut short (%v); copy the file again", err)
}
