package converters_test

import (
	"bytes"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
)

// convertIn symbolizes perf.data in a directory against binaries there. A warning about the inputs fails it.
func convertIn(t *testing.T, dir, to string, steps []string, binaries ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	job := converters.Job{
		Plugins: slices.Concat(formats.Builtin(), converters.Builtin()),
		Inputs:  []converters.Input{{Path: filepath.Join(dir, "perf.data")}},
		Steps:   steps, To: to, Output: "-", Stdout: &out,
	}
	for _, binary := range binaries {
		job.Binaries = append(job.Binaries, filepath.Join(dir, binary))
	}
	result, err := converters.Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	for _, warning := range result.Warnings {
		if warning.Code != "flow-sensitive-dropped" {
			t.Errorf("warning: %s", warning.Text)
		}
	}
	return out.Bytes()
}

func sameText(t *testing.T, want, got []byte) {
	t.Helper()
	if bytes.Count(want, []byte("\n")) < 5 {
		t.Fatalf("the expected profile is too small to prove anything:\n%s", want)
	}
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("the profiles differ (-want +got):\n%.3000s", diff)
	}
}
