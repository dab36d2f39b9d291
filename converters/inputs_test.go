package converters_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func TestAnInputThatShrinksIsAnError(t *testing.T) {
	for _, name := range []string{"expected/lines.txt", "expected/lines.prof", "perf.data"} {
		whole := testenv.ReadFile(t, testenv.Path("testdata", "example", name))
		path := filepath.Join(t.TempDir(), "input")
		if err := os.WriteFile(path, whole, 0o666); err != nil {
			t.Fatal(err)
		}
		// Each reader finds the file cut at the end of a line, after its format was detected.
		half := len(whole) / 2
		size := half + slices.Index(whole[half:], '\n') + 1
		readers := formats.Builtin()
		for i, p := range readers {
			if p.Read != nil {
				readers[i].Read = func(ctx context.Context, env *plugins.Env, inputs []plugins.Input) (*symbolmap.Map, error) {
					if err := os.Truncate(path, int64(size)); err != nil {
						return nil, err
					}
					return p.Read(ctx, env, inputs)
				}
			}
		}
		_, err := converters.Run(t.Context(), converters.Job{
			Plugins: readers, Inputs: []converters.Input{{Path: path}}, To: "symbolmap", Output: "-", Stdout: io.Discard,
		})
		if err == nil || !strings.Contains(err.Error(), "it shrank from") && !strings.Contains(err.Error(), "cut short") {
			t.Errorf("%s: error = %v", name, err)
		}
	}
}
