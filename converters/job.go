// Package converters runs a conversion: it reads inputs into one symbol map, symbolizes it,
// applies steps, and writes it.
package converters

import (
	"encoding/json"
	"io"

	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Job is one conversion. Only Plugins and Inputs are required.
//
// From, To and Steps are SPECs: NAME or NAME:KEY=VALUE,KEY,...
type Job struct {
	// Plugins are the formats and steps to use: as a rule those of formats.Builtin and [Builtin], then your own.
	// Where several fit an input or an output, the first is taken; one that yields comes after all others.
	Plugins []plugins.Plugin
	// MorePlugins is called at most once, and only if the Plugins that do not yield cannot do the job.
	MorePlugins func() []plugins.Plugin

	Inputs []Input
	// From is the format of all inputs. By default the content of each decides.
	From string
	// ReadOptions go to each reader that declares them, unless From sets them too.
	ReadOptions map[string]string
	// EqualWeight scales every input to the same total before its weight applies.
	EqualWeight bool
	// SkipDamaged leaves out inputs that cannot be read, or that do not mix with most others, with a warning.
	SkipDamaged bool

	// Binaries are the profiled executables and libraries, or their debug files.
	Binaries []string
	// DebugDirectories are searched for .build-id/xx/rest.debug.
	DebugDirectories []string
	// Debuginfod allows downloads from the servers in the environment variable DEBUGINFOD_URLS.
	Debuginfod bool

	// Steps run in order. Symbolization comes first, unless the step "symbolize" is listed to place it or give it options.
	Steps []string

	// Output is the file to write, or "-" for Stdout. If it is empty, nothing is written,
	// and addresses are symbolized only if binaries or steps are given.
	Output string
	// OutputEach stands in for Output, and makes one output for each binary of the recordings: for those in Binaries,
	// or else for all that are found. It is a path with {name} or {build-id}, and its directories are made.
	// If some binaries fail, the others are still written, and the run gives an error: see [Result.Binaries].
	OutputEach string
	// To is the format of the output. By default For decides, then the name of the output, then the data.
	To string
	// For is the compiler that will read the output: clang-16, gcc-12, rustc-1.80, go, or a program to ask.
	For string
	// Strict makes any warning an error, and leaves the old output in place.
	Strict bool
	// AllowEmpty accepts, with a warning, inputs that have no bytes or no function, and steps that leave none.
	// That suits coverage, where nothing may have run.
	AllowEmpty bool
	// AllowAllDamaged lets AllowEmpty also accept that SkipDamaged leaves no input.
	AllowAllDamaged bool
	// Allow lists the codes of the warnings that Strict accepts.
	Allow []string
	// Report is a file, or "-" for Stdout, for the result as JSON. It is also written after a failure, but not after a
	// mistake in the job. If it cannot be written, the job fails and the old output stays.
	Report string
	// Keep lists further files that no output may replace, such as the list that the inputs came from.
	Keep []string

	// Jobs is the number of threads; by default, one for each processor.
	Jobs int
	// Stdin and Stdout are what "-" stands for; by default those of the process.
	Stdin  io.Reader
	Stdout io.Writer
	// Progress is told how far a stage has come, by one goroutine at a time. A total of zero means unknown.
	Progress func(stage string, done, total uint64)
}

// Input is a file, a directory of files, or "-" for standard input.
type Input struct {
	Path string
	// Weight multiplies the counts. Zero means 1.
	Weight uint64
	// Divisor makes the weight a fraction, as 4 over 5 for 0.8. Zero means 1.
	// Counts round down, and what reaches zero is dropped.
	Divisor uint64
}

// Result is what a job made. It encodes to JSON as the report of --report.
type Result struct {
	// Map is the map after the last step.
	Map *symbolmap.Map `json:"-"`
	// Read lists the formats that were read.
	Read []Reading `json:"read"`
	// Skipped lists the inputs that were left out.
	Skipped []Skip `json:"skipped"`
	// Tallies say what became of the samples, ranges and other things in the inputs.
	Tallies []Tally  `json:"tallies"`
	Notes   []string `json:"notes"`
	// Warnings has one entry for each cause of each code.
	Warnings []Warning `json:"warnings"`
	// Details holds the lists that plugins made with [plugins.Env.Detail].
	Details map[string][]json.RawMessage `json:"details,omitempty"`
	// Written is nil if there is no output.
	Written *Writing `json:"written"`
	// AlsoWritten lists the outputs that plugins made with [plugins.Env.CreateOutput].
	AlsoWritten []Writing `json:"also_written,omitempty"`
	// Binaries has an entry for each binary under [Job.OutputEach], the heaviest first.
	Binaries []BinaryResult `json:"binaries,omitempty"`
}

// Reading is the inputs of one format.
type Reading struct {
	Format string   `json:"format"`
	Inputs []string `json:"inputs"`
	// Versions lists the versions of the format that the reader reported.
	Versions []uint64 `json:"versions,omitempty"`
	// Compilers are those of the format's plugin.
	Compilers []string `json:"-"`
}

// Skip is an input that was left out whole.
type Skip struct {
	Input  string `json:"input"`
	Reason string `json:"reason"`
}

// Tally is all things of one kind, split by what became of them.
type Tally struct {
	Unit string `json:"unit"`
	// Total is the sum of the outcomes.
	Total    uint64            `json:"total"`
	Outcomes map[string]uint64 `json:"outcomes"`
}

// Warning is one cause of trouble, with the text of one occurrence.
type Warning struct {
	Code  string `json:"code"`
	Count uint64 `json:"count"`
	Text  string `json:"text"`
	// Remedy is the end of the text, if that names a setting.
	Remedy plugins.Remedy `json:"remedy,omitzero"`
}

// Writing is the output.
type Writing struct {
	Path   string `json:"path"`
	Format string `json:"format"`
	Bytes  uint64 `json:"bytes"`
	// Functions counts the roots of samples and the instrumented functions.
	Functions int `json:"functions"`
}
