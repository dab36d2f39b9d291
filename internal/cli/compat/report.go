package compat

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/cli/compat/llvmtext"
	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/output"
	"github.com/profconv/profconv/symbolmap"
)

// profdataReport is what show, overlap and order of llvm-profdata have in common.
type profdataReport struct {
	*toolJob
	kind, output   string
	discriminators discriminatorFlags
	// filesRead has those in the directories among the inputs too.
	filesRead []string
}

func newProfdataReport(j *toolJob) profdataReport {
	j.Quiet, j.Job.AllowEmpty = true, true
	return profdataReport{toolJob: j, output: "-"}
}

func (r *profdataReport) declareOutput() {
	r.flags.Text(&r.output, "output o", "FILE", "where to write; by default standard output")
}

func (r *profdataReport) declare() {
	r.declareOutput()
	declareKind(r.toolJob, &r.kind)
	r.discriminators.declare(r.toolJob)
}

// loaded is a profile with its file. Counters is nil for a sample profile.
type loaded struct {
	samples  *symbolmap.Samples
	counters *llvmtext.Source
	sections string
}

func (r *profdataReport) load(ctx context.Context, path string) (profile loaded, err error) {
	file := &fileio.Mapped{}
	// A pipe can be read only once, and a directory is no file; both are shown in the order of names.
	if info, err := os.Stat(path); path == "-" || err == nil && info.Mode().IsRegular() {
		if file, err = r.MapInput(path); err != nil {
			return profile, err
		}
		defer file.Close()
	}
	runner.ExpectReport(path)
	result, err := r.Run(ctx, runner.PlainInputs([]string{path}))
	r.PrintSummary(result, true)
	if err != nil {
		return profile, err
	}
	for _, read := range result.Read {
		r.filesRead = append(r.filesRead, read.Inputs...)
	}
	switch m := result.Map; {
	case len(result.Read) == 0:
		err = errors.New("it is empty; profile the program again")
	case result.Read[0].Format == "memprof-raw" || result.Read[0].Format == "memprof-yaml":
		err = errors.New("it is a heap profile; see it with show --memory")
	case m.Parts().Unsymbolized() != 0:
		err = errors.New("it is a recording; see it with profconv show, or convert it first")
	case m.Parts() != 0 && m.Parts()&^indexedParts == 0, m.Parts() == 0 && strings.HasPrefix(result.Read[0].Format, "instr-"):
		profile.counters, err = llvmtext.NewSource(&m.Counters, result.Read[0].Format, file.Data), checkKind(r.kind, m)
	default:
		if profile.samples, err = &m.Samples, checkKind(r.kind, m); err == nil && sampleprof.Magic(file.Data) == sampleprof.ExtBinaryMagic {
			profile.sections, err = llvmtext.Sections(file.Data)
		}
	}
	if err != nil {
		return profile, fmt.Errorf("%s: %w", path, err)
	}
	return profile, nil
}

func (r *profdataReport) print(text string, inputs ...string) error {
	return r.stream(func(w io.Writer) error { _, err := io.WriteString(w, text); return err }, inputs...)
}

// stream is print for a text that is too long to keep.
func (r *profdataReport) stream(write func(io.Writer) error, inputs ...string) error {
	if r.output == "-" {
		return runner.Print(write)
	}
	reads := output.Reads{Inputs: slices.Concat(inputs, r.filesRead)}
	if err := output.Check("the output", r.output, reads.Occupant(r.output)); err != nil {
		if slices.ContainsFunc(inputs, fileio.SameAs(r.output)) {
			return fmt.Errorf("%w (%s: Input file name cannot be the same as the output file name!)", err, r.name)
		}
		return err
	}
	return output.Failed(r.output, fileio.Write(r.output, func(w io.Writer) error { return fileio.Cause(write(w)) }))
}
