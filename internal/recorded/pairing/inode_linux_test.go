package pairing

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// A stream has no time, so only the inode can tell.
func TestAnotherInodeIsARebuild(t *testing.T) {
	dir, program := t.TempDir(), testenv.FakeELF{Code: true, DWARF: true}
	path := program.Write(t, dir, "app")
	mapped := map[string][]Inode{path: {inodeOf(path)}}
	var recording symbolmap.Addresses
	recording.Binary(symbolmap.BinaryID{Path: path}).AddHit(0, 1)
	var warnings []string
	env := &plugins.Env{
		Report: func(m plugins.Message) { warnings = append(warnings, m.Key) },
		Locate: func(context.Context, plugins.BinaryQuery) (plugins.Binary, error) {
			return plugins.Binary{Path: path}, nil
		},
	}
	if WarnOfRebuilds(t.Context(), env, plugins.Input{Name: "standard input"}, &recording, mapped); warnings != nil {
		t.Fatalf("the file that ran gets %q", warnings)
	}
	if err := os.Rename(program.Write(t, filepath.Join(dir, "new")), path); err != nil {
		t.Fatal(err)
	}
	if WarnOfRebuilds(t.Context(), env, plugins.Input{Name: "standard input"}, &recording, mapped); len(warnings) != 1 || warnings[0] != "rebuilt-binary" {
		t.Errorf("its successor gets %q", warnings)
	}
}
