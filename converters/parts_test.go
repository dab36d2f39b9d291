package converters_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// runOnMap reads the map as if from standard input.
func runOnMap(t *testing.T, m *symbolmap.Map, job converters.Job) (*converters.Result, error) {
	given := plugins.Plugin{Name: "given", Read: func(context.Context, *plugins.Env, []plugins.Input) (*symbolmap.Map, error) { return m, nil }}
	job.Plugins = slices.Concat(formats.Builtin(), converters.Builtin(), job.Plugins, []plugins.Plugin{given})
	job.From, job.Inputs, job.Stdin = "given", []converters.Input{{Path: "-"}}, strings.NewReader("x")
	job.Output, job.Stdout = "-", io.Discard
	return converters.Run(t.Context(), job)
}

func TestEveryPluginTakesOrRefusesEveryPart(t *testing.T) {
	renames := filepath.Join(t.TempDir(), "renames")
	if err := os.WriteFile(renames, []byte("main start\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	options := map[string]string{"filter": "drop=^none$", "scale": "factor=2", "trim": "percentile=90", "max-targets": "n=1", "rename": "file=" + renames}
	for part := range symbolmap.AllParts().Each() {
		if got := maptest.Only(part).Parts(); got != part {
			t.Fatalf("maptest.Only gives %s for %s", got, part)
		}
		for _, p := range slices.Concat(formats.Builtin(), converters.Builtin()) {
			check := func(job converters.Job, declared symbolmap.Parts) {
				_, err := runOnMap(t, maptest.Only(part), job)
				switch {
				case errors.Is(err, parallel.ErrInternal):
					t.Errorf("%s on %s: %v", p.Name, part, err)
				case declared&part == 0 && err == nil:
					t.Errorf("%s passes over %s in silence", p.Name, part)
				case declared == symbolmap.AllParts() && p.Write != nil && err != nil:
					t.Errorf("%s does not take %s: %v", p.Name, part, err)
				}
			}
			if p.Write != nil {
				check(converters.Job{To: p.Name}, max(p.Holds, symbolmap.SamplesPart))
			}
			if p.Transform != nil && p.Name != "symbolize" {
				if p.Needs == 0 {
					t.Errorf("%s does not say which parts it needs", p.Name)
				}
				check(converters.Job{To: "symbolmap", Steps: []string{p.Name + ":" + options[p.Name]}}, p.Needs)
			}
		}
	}
}

func TestProvenanceSurvivesAStepThatBuildsANewMap(t *testing.T) {
	anew := plugins.Plugin{Name: "anew", Transform: func(_ context.Context, _ *plugins.Env, m *symbolmap.Map) error {
		*m = symbolmap.Map{Samples: m.Samples}
		return nil
	}}
	result, err := runOnMap(t, maptest.Version2(), converters.Job{Plugins: []plugins.Plugin{anew}, Steps: []string{"anew"}, To: "symbolmap"})
	if err != nil || result.Map.Provenance.Total().Samples != 16 {
		t.Fatal(err, result.Map)
	}
}
