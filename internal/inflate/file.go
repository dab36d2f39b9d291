package inflate

import (
	"bytes"
	"io"

	"github.com/ulikunitz/xz"
)

var xzMagic = []byte("\xfd7zXZ\x00")

// File returns the contents of a file in gzip, zstd or xz, as kernel modules are, if they start with magic. Any other file stays as it is.
func File(data []byte, magic string) ([]byte, error) {
	if !IsCompressed(data) && !bytes.HasPrefix(data, xzMagic) {
		return data, nil
	}
	r, err := NewStream(bytes.NewReader(data), data)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	var out bytes.Buffer
	if _, err := out.ReadFrom(io.LimitReader(r, int64(len(magic)))); err != nil || out.String() != magic {
		return data, err
	}
	_, err = out.ReadFrom(r)
	return out.Bytes(), err
}

func newXZReader(r io.Reader) (io.ReadCloser, error) {
	decoder, err := xz.NewReader(r)
	return io.NopCloser(decoder), err
}
