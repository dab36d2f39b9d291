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
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
)

// Read runs a job that writes nothing, and prints its warnings.
func (j *Runner) Read(ctx context.Context, inputs []converters.Input) (*converters.Result, error) {
	result, err := j.Run(ctx, inputs)
	j.PrintSummary(result, true)
	return result, err
}

// ReadBoth is [Runner.Read] for two inputs by themselves, each within its own context. Where nothing that they need could be in the other's way,
// it reads them side by side. The second is reported only if the first has not failed.
func (j *Runner) ReadBoth(ctx context.Context, paths [2]string, within func(context.Context, int) context.Context) (results [2]*converters.Result, err error) {
	ExpectReport(paths[:]...)
	runners, threads := [2]Runner{*j, *j}, 1
	if j.Job.Jobs != 1 && !j.Verbose && !j.Job.Debuginfod && len(j.Job.Binaries)+len(j.Job.DebugDirectories)+len(j.sources.files) == 0 &&
		isRegular(paths[0]) && isRegular(paths[1]) {
		runners[1].Quiet, threads = true, 2 // there is room for one progress bar
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	firstFailed := false
	err = parallel.For(context.WithoutCancel(ctx), threads, len(paths), func(_, i int) (err error) {
		if results[i], err = runners[i].Run(within(ctx, i), PlainInputs(paths[i:i+1])); err != nil && i == 0 {
			firstFailed = true
			cancel()
		}
		return err
	})
	for i, result := range results {
		if result != nil && (i == 0 || !firstFailed) {
			j.PrintSummary(result, true)
		}
	}
	return results, err
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && err == nil && info.Mode().IsRegular()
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
