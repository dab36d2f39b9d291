package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/inspect"
	"github.com/profconv/profconv/internal/sampleinfo"
	"github.com/profconv/profconv/plugins"
)

func showCommand() command {
	return command{
		name: "show", arguments: "INPUT...", purpose: "show what a profile or a recording holds",
		examples: `
  profconv show perf.data
  profconv show --top 30 --demangle app.prof
  profconv show --function main app.profdata
  profconv show --binary-ids default.profraw
  profconv show --json app.prof`,
		setup: func(flags *pflag.FlagSet) action {
			var s showFlags
			s.view.declare(flags)
			flags.StringVar(&s.view.options.Function, "function", "", "show all counts of the function with this mangled or demangled `NAME`")
			flags.BoolVar(&s.view.options.Cutoffs, "cutoffs", false, "also show the table by which compilers tell hot from cold")
			flags.BoolVar(&s.sections, "sections", false, "also show the sections of a sample-extbinary file")
			flags.BoolVar(&s.binaryIDs, "binary-ids", false, "show only the build ids of the profiled binaries")
			s.inputs.declare(flags)
			s.job.declare(flags)
			return s.run
		},
	}
}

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

type showFlags struct {
	job                 jobFlags
	inputs              inputFlags
	view                viewFlags
	sections, binaryIDs bool
}

func (s *showFlags) run(ctx context.Context, args []string) error {
	if err := s.view.validate(); err != nil {
		return err
	}
	inputs, err := s.inputs.collect(args)
	if err != nil {
		return err
	}
	file := &fileio.Mapped{}
	if s.sections {
		if len(inputs) != 1 {
			return plugins.Usagef("--sections takes one input")
		}
		if file, err = s.job.mapInput(inputs[0].Path); err != nil {
			return err
		}
		defer file.Close()
	}
	result, err := s.job.read(ctx, inputs)
	if err != nil {
		return err
	}
	read := result.Read[0]
	view, err := inspect.Describe(read.Format, result.Map, s.view.options)
	if err == nil && s.sections {
		view.Sections, err = describeSections(read.Format, file.Data)
	}
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", read.Inputs[0], err)
	case !s.binaryIDs || s.view.asJSON:
		return s.view.print(view)
	case len(view.BinaryIDs) == 0:
		fmt.Fprintln(os.Stderr, "profconv: the input names no build id; only recordings and instrumented profiles of binaries linked with --build-id do")
		return nil
	}
	return printText(strings.Join(view.BinaryIDs, "\n") + "\n")
}

func describeSections(format string, file []byte) ([]inspect.Section, error) {
	if format != "sample-extbinary" {
		return nil, fmt.Errorf("it is %s, and only sample-extbinary has sections; leave out --sections", format)
	}
	if sampleinfo.Magic(file) != sampleinfo.ExtBinaryMagic {
		return nil, errors.New("the whole file is compressed; decompress it to see its sections")
	}
	return inspect.DescribeSections(file)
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
