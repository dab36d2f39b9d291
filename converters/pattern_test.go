package converters

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/symbolmap"
)

func TestRecordedNamesStayInTheOutputDirectory(t *testing.T) {
	for _, recorded := range []string{
		"/bin/..", "..", ".", "/bin/", "", `C:\x\..`, "/a/../../etc/passwd", "/bin/-", "/bin/a\x00b\n", "/bin/{build-id}", "/bin/\xff\xfe",
		"/bin/.. (deleted)", "/bin/c:x", "/" + strings.Repeat("é", 400),
	} {
		mapping := &pairing.Mapping{ID: symbolmap.BinaryID{Path: recorded}}
		name := nameOf(&pairing.Subject{Binary: &pairing.Binary{Mappings: []*pairing.Mapping{mapping}}})
		path := filepath.Clean(pattern("out/{name}/profile").fill(name, "../.."))
		if filepath.Dir(filepath.Dir(path)) != "out" || len(name) > 200 || name[0] == '-' || strings.ContainsAny(name, "\x00\n:\\") {
			t.Errorf("%q is written to %q", recorded, path)
		}
	}
}
