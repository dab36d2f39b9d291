//go:build unix

package host_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/profconv/profconv/internal/protocol/mapcodec"
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
)

// debianGRPC is where python3-grpcio puts itself.
const debianGRPC = "/usr/lib/python3/dist-packages/grpc"

// block is a fenced block of the manual, with the line that introduces it.
type block struct{ intro, language, text string }

func manualBlocks(t *testing.T, from, to string) (blocks []block) {
	_, page, _ := strings.Cut(string(testenv.ReadFile(t, testenv.Path("docs", "plugins.md"))), from)
	page, _, _ = strings.Cut(page, to)
	for _, match := range regexp.MustCompile("(.*)\n\n```(\\w+)\n((?s).*?)```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, block{match[1], match[2], match[3]})
	}
	return blocks
}

// TestTutorial follows docs/plugins.md word for word, in one shell and an empty directory.
func TestTutorial(t *testing.T) {
	testenv.Need(t, "go")
	t.Setenv("PROFCONV_SOURCE", testenv.Path())
	t.Setenv("PATH", filepath.Dir(link(t, "profconv"))+":"+os.Getenv("PATH"))
	end := "\n## "
	if !testenv.Has(debianGRPC) {
		end = "\n### "
		defer testenv.Missing(t, debianGRPC)
	}
	var commands, want strings.Builder
	for _, b := range manualBlocks(t, "\n## Tutorial", end) {
		switch file := regexp.MustCompile("Save .* as `(.*)`:$").FindStringSubmatch(b.intro); {
		case file != nil:
			fmt.Fprintf(&commands, "cat >%s <<'END'\n%sEND\n", file[1], b.text)
		case b.language == "sh":
			commands.WriteString(b.text)
		case strings.HasPrefix(b.intro, "It prints"):
			want.WriteString(b.text)
		default:
			t.Fatalf("what is to be done with the block after %q?", b.intro)
		}
	}
	if got := string(testenv.Run(t, t.TempDir(), "sh", "-ec", commands.String())); got != want.String() || got == "" {
		t.Errorf("got\n%swant\n%s", got, &want)
	}
}

func TestChunkOfTheManualIsItsProfile(t *testing.T) {
	profile, chunk := manualBlocks(t, "\n## Tutorial", "\n## ")[2].text, &pluginpb.Chunk{}
	want, err := named(t, builtin(), "sample-text").Read(t.Context(), &plugins.Env{}, []plugins.Input{textOf("profile.txt", profile)})
	if err != nil {
		t.Fatal(err)
	}
	var decoder mapcodec.Decoder
	if err := errors.Join(prototext.Unmarshal([]byte(manualBlocks(t, "\n## The protocol", "\n## ")[0].text), chunk), decoder.Add(chunk)); err != nil {
		t.Fatal(err)
	}
	if diff := maptest.Diff(want, decoder.Trusted()); diff != "" {
		t.Error(diff)
	}
}
