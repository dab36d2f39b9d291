//go:build unix

package host_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/plugins/host"
	"github.com/profconv/profconv/symbolmap"
)

// extras uses what the protocol has gained since version 1. It reads a directory that holds a file "entry".
func extras() plugins.Plugin {
	return plugins.Plugin{
		Name: "extras", Options: []plugins.Option{{Name: "also", Kind: plugins.Text, Use: plugins.WritesFile}},
		Check: func(env *plugins.Env, role plugins.Role) error {
			if role == plugins.WriteRole && !env.Options.Has("also") {
				return plugins.Usagef("a file is missing; %w", plugins.Remedy{Setting: "extras:also", Text: "give also=FILE"})
			}
			return nil
		},
		DetectDirectory: func(path string) []string { return []string{filepath.Join(path, "entry")} },
		Write: func(_ context.Context, env *plugins.Env, _ *symbolmap.Map, w io.Writer) error {
			also, err := env.CreateOutput(env.Options["also"])
			if err == nil {
				_, err = io.WriteString(io.MultiWriter(w, also), "new")
			}
			return errors.Join(err, env.Detail("items", 7))
		},
	}
}

func TestExtrasCrossTheProcessBoundary(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "entry"), []byte("f:1:1\n 1: 1\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "other"), []byte("no profile"), 0o666); err != nil {
		t.Fatal(err)
	}
	job := converters.Job{
		Plugins: append(builtin(), start(t, "profconv-extras", host.Config{}).Plugins()...),
		Inputs:  []converters.Input{{Path: "missing"}}, To: "extras", Output: "-", Stdout: io.Discard,
	}
	_, err := converters.Run(t.Context(), job)
	if remedy, _ := errors.AsType[plugins.Remedy](err); !errors.Is(err, plugins.ErrUsage) || remedy.Setting != "extras:also" {
		t.Errorf("got %v with the remedy %+v", err, remedy)
	}
	also := filepath.Join(t.TempDir(), "also")
	job.Inputs[0].Path, job.To = dir, "extras:also="+also
	result, err := converters.Run(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	if got := testenv.ReadFile(t, also); string(got) != "new" || fmt.Sprintf("%s", result.Details["items"]) != "[7]" {
		t.Errorf("got %q and the details %s", got, result.Details)
	}
}
