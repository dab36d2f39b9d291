package inflate

import (
	"bytes"
	"compress/zlib"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

func TestSizesMustAgree(t *testing.T) {
	plain := bytes.Repeat([]byte("profile "), 1000)
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	w.Write(plain)
	w.Close()
	encoder, _ := zstd.NewWriter(nil)
	for name, inflate := range map[string]func(uint64) ([]byte, error){
		"zlib": func(size uint64) ([]byte, error) { return Zlib(packed.Bytes(), size) },
		"zstd": func(size uint64) ([]byte, error) { return Zstd(encoder.EncodeAll(plain, nil), size) },
	} {
		if got, err := inflate(8000); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("%s: %v", name, err)
		}
		for size, want := range map[uint64]string{7999: "stated size", 8001: "stated size", 1 << 40: "beyond the limit"} {
			if _, err := inflate(size); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s, claiming %d: got %v, want %q", name, size, err, want)
			}
		}
	}
}
