package outline

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
)

func TestDamagedGoTableNamesItsFileOnce(t *testing.T) {
	// The debug link becomes a table that has only its magic number.
	file := testenv.FakeELF{Code: true, LinkName: "\xf1\xff\xff\xff", LinkTarget: &testenv.FakeELF{}}
	path := filepath.Join(t.TempDir(), "app")
	if err := os.WriteFile(path, bytes.Replace(file.Bytes(), []byte(".gnu_debuglink"), []byte(".gopclntab\x00\x00\x00\x00"), 1), 0o666); err != nil {
		t.Fatal(err)
	}
	_, err := Read(t.Context(), &plugins.Env{}, []plugins.Binary{{Path: path}}, Options{})
	if err == nil || !strings.HasPrefix(err.Error(), path+": its Go line table is damaged") {
		t.Errorf("got the error %v", err)
	}
}
