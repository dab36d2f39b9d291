package inflate

import (
	"bytes"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestStreamCannotSaveUpForABomb(t *testing.T) {
	const mebibyte = 1 << 20
	encoder, _ := zstd.NewWriter(nil)
	noise := make([]byte, mebibyte)
	rand.NewChaCha8([32]byte{}).Read(noise)
	packedNoise, packedZeros := string(encoder.EncodeAll(noise, nil)), string(encoder.EncodeAll(make([]byte, mebibyte), nil))
	inflate := func(file string) (int64, error) {
		r, err := NewStream(strings.NewReader(file), []byte(file[:MagicSize]))
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		return io.Copy(io.Discard, r)
	}
	if n, err := inflate(strings.Repeat(packedNoise+strings.Repeat(packedZeros, 100), 3)); n != 303*mebibyte || err != nil {
		t.Errorf("a sparse file gives %d bytes and %v", n, err)
	}
	n, err := inflate(strings.Repeat(packedNoise, 6) + strings.Repeat(packedZeros, 1000))
	if err == nil || !strings.Contains(err.Error(), "beyond the limit") || n > 150*mebibyte {
		t.Errorf("a bomb gives %d bytes and %v", n, err)
	}
}

func TestStreamThatIsCutShort(t *testing.T) {
	encoder, _ := zstd.NewWriter(nil)
	file := encoder.EncodeAll([]byte(strings.Repeat("profile ", 1000)), nil)
	r, err := NewStream(bytes.NewReader(file[:len(file)-5]), file)
	if err == nil {
		_, err = io.ReadAll(r)
	}
	if err == nil || !strings.Contains(err.Error(), "cut short") {
		t.Errorf("got %v", err)
	}
}
