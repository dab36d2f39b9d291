package runner

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/binary/locate"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/plugins"
)

// Read runs a job that writes nothing, and prints its warnings.
func (j *Runner) Read(ctx context.Context, inputs []converters.Input) (*converters.Result, error) {
	result, err := j.Run(ctx, inputs)
	j.PrintSummary(result, true)
	return result, err
}

// MapInput returns the bytes of an input, for what a file says about itself and a map does not hold.
// The job can still read it afterwards.
func (j *Runner) MapInput(path string) (*fileio.Mapped, error) {
	if info, err := os.Stat(path); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
		return nil, fmt.Errorf("%s: it is a pipe, which can be read only once; give - and send it to standard input", path)
	}
	if path != "-" {
		file, err := fileio.Map(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return file, nil
	}
	data, err := io.ReadAll(os.Stdin)
	if err != nil {
		return nil, fmt.Errorf("standard input: %w", fileio.Cause(err))
	}
	j.Job.Stdin = bytes.NewReader(data)
	return &fileio.Mapped{Data: data}, nil
}

// BinaryEnv serves what looks into binaries and reads no profile, and so is no job.
type BinaryEnv struct {
	plugins.Env
	Warnings harness.Warnings
}

// BinaryEnv returns an environment that finds the binaries of the flags.
func (j *Runner) BinaryEnv() (*BinaryEnv, error) {
	e := &BinaryEnv{Env: plugins.Env{Jobs: j.Job.Jobs, Binaries: j.Job.Binaries}}
	e.Report = e.Warnings.Add
	locator, err := locate.New(locate.Config{Binaries: j.Job.Binaries, DebugDirectories: j.Job.DebugDirectories, Debuginfod: j.Job.Debuginfod}, &e.Env)
	if err != nil {
		return nil, err
	}
	e.Locate = locator.Find
	return e, nil
}

// PrintWarnings prints those that arose outside a job, and returns the error of --strict.
func (j *Runner) PrintWarnings(warnings *harness.Warnings) error {
	var result converters.Result
	for _, m := range warnings.List() {
		result.Warnings = append(result.Warnings, converters.Warning{Code: m.Key, Count: m.Count, Text: m.Text, Remedy: m.Remedy})
	}
	j.PrintSummary(&result, true)
	return j.Strict(warnings)
}

// Strict returns the error of --strict for warnings that arose outside a job.
func (j *Runner) Strict(warnings *harness.Warnings) error {
	if !j.Job.Strict {
		return nil
	}
	return warnings.Strict(j.Job.Allow)
}
