package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/binary/locate"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/report/inspect"
	"github.com/profconv/profconv/plugins"
)

var errStrict = errors.New("--strict makes the warnings above an error; mend their causes or leave out --strict")

// viewFlags are the flags of every command that describes profiles.
type viewFlags struct {
	options inspect.Options
	asJSON  bool
}

func (v *viewFlags) declare(flags *pflag.FlagSet) {
	flags.BoolVar(&v.asJSON, "json", false, "print JSON")
	flags.IntVar(&v.options.Top, "top", 10, "list at most `N` functions; 0 lists all")
	flags.BoolVar(&v.options.Demangle, "demangle", false, "write C++ and Rust names as in the source")
}

func (v *viewFlags) validate() error {
	if v.options.Top < 0 {
		return plugins.Usagef("--top cannot be negative; 0 lists all")
	}
	return nil
}

func (v *viewFlags) print(view interface{ Text() string }) error {
	if v.asJSON {
		return writeJSON(os.Stdout, view)
	}
	return printText(view.Text())
}

// read runs a job that writes nothing, and prints its warnings.
func (j *jobFlags) read(ctx context.Context, inputs []converters.Input) (*converters.Result, error) {
	result, err := j.run(ctx, inputs)
	printSummary(os.Stderr, result, true)
	return result, err
}

// mapInput returns the bytes of an input, for what a file says about itself and a map does not hold.
// The job can still read it afterwards.
func (j *jobFlags) mapInput(path string) (*fileio.Mapped, error) {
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
	j.job.Stdin = bytes.NewReader(data)
	return &fileio.Mapped{Data: data}, nil
}

// binaryEnv serves what looks into binaries and reads no profile, and so is no job.
type binaryEnv struct {
	plugins.Env
	lock sync.Mutex
	// warnings has one entry for each code, in order.
	warnings []converters.Warning
}

func (j *jobFlags) binaryEnv() (*binaryEnv, error) {
	e := &binaryEnv{Env: plugins.Env{Jobs: j.job.Jobs, Binaries: j.job.Binaries}}
	e.Report = e.record
	locator, err := locate.New(locate.Config{Binaries: j.job.Binaries, DebugDirectories: j.job.DebugDirectories, Debuginfod: j.job.Debuginfod}, &e.Env)
	if err != nil {
		return nil, err
	}
	e.Locate = locator.Find
	return e, nil
}

func (e *binaryEnv) record(m plugins.Message) {
	if m.Kind != plugins.WarningMessage {
		return
	}
	e.lock.Lock()
	defer e.lock.Unlock()
	i, found := slices.BinarySearchFunc(e.warnings, m.Key, func(w converters.Warning, code string) int { return strings.Compare(w.Code, code) })
	if !found {
		e.warnings = slices.Insert(e.warnings, i, converters.Warning{Code: m.Key, Text: m.Text})
	}
	e.warnings[i].Count += m.Count
	e.warnings[i].Text = min(e.warnings[i].Text, m.Text)
}
