// Package plugins is the contract that every reader, step and writer meets, built in or not.
//
// A plugin is a struct of optional functions: set those that it has, and add it to the list in a
// converters.Job. Structs of this package may gain fields, so write their literals with field names.
package plugins

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/profconv/profconv/symbolmap"
)

// HeadSize is how much of an input Detect sees at most.
const HeadSize = 16 << 10

// Plugin is a format, a step, or both.
type Plugin struct {
	// Name is what --from, --to and --step call it: lower-case letters, digits and hyphens.
	Name string
	// Doc says in one line what it is.
	Doc string
	// Options are the keys that its SPEC may hold.
	Options []Option
	// Check refuses options that do not go together, or that do not suit env.For or env.Binaries, before any
	// input is read. It may be called more than once, and what it reports through env is ignored.
	Check func(env *Env, role Role) error
	// Yields makes this the last choice: any other plugin with its name or its extension, or that detects the
	// input, is taken instead. Every built-in plugin that the first release did not have yields.
	Yields bool

	// Detect reports whether an input that starts with head is in this format.
	// Without it, the format is read only when it is asked for by name.
	Detect func(head []byte) bool
	// DetectDirectory returns the files of a directory that is one input in this format, and nil for any other.
	// The first becomes the input, from whose Path the reader finds the rest.
	DetectDirectory func(path string) (files []string)
	// Read returns the merge of all its inputs, each multiplied by its weight.
	// It hands an input that it cannot read to [Env.Damaged], and one that does not mix with the rest to
	// [Env.Unmixed]. [ReadEach] does all that for a simple reader.
	Read func(ctx context.Context, env *Env, inputs []Input) (*symbolmap.Map, error)

	// Transform changes a map in place.
	Transform func(ctx context.Context, env *Env, m *symbolmap.Map) error
	// Needs is the parts that Transform works on; by default, any. A map with none of them is refused, and so is
	// one with addresses that the step would pass over. A step that needs only addresses runs before symbolization.
	Needs symbolmap.Parts
	// Consumes is the parts that Transform uses up and leaves empty, as when it folds samples into counters.
	// The writer is chosen for the rest, and inputs with these parts may stand beside those of another kind.
	Consumes symbolmap.Parts

	// Write encodes a map, and does not change it. If it fails, what it wrote to a file is thrown away.
	// It warns about anything in the parts it holds that it has to leave out.
	Write func(ctx context.Context, env *Env, m *symbolmap.Map, w io.Writer) error
	// Holds is the parts that Write takes; by default, samples. It is never given another part:
	// addresses are symbolized for a writer that holds only samples, and the rest is refused.
	Holds symbolmap.Parts
	// Symbolizes says that Write finds the binaries of addresses itself, so they should stay addresses.
	// [Env.FindBinary] gives it the files, from which it may read whatever it needs.
	Symbolizes bool
	// KeepsVersions says that Transform and Write take all versions of a function or of a recording, as
	// [symbolmap.Choice.KeepAll] leaves them. Otherwise the map is settled before they get it.
	KeepsVersions bool
	// Extensions are the endings of output names that choose this writer, such as ".txt".
	Extensions []string
	// Compilers are the compilers that read what Write makes, for --for: see [Compiler].
	Compilers []string
}

// Role is what a plugin is asked to do.
type Role uint8

// The roles.
const (
	ReadRole Role = iota
	StepRole
	WriteRole
)

// Input is one file or stream to read. Compression by gzip or zstd is already undone.
type Input struct {
	// Name is what messages call it.
	Name string
	// Path is a regular file that holds exactly what Open gives. It is empty for a stream.
	Path string
	// Size is the length of the file at Path, or zero.
	Size int64
	// Weight multiplies every count of the input. It is at least 1: the run applies fractions itself.
	Weight uint64
	// Open starts reading. A stream can be opened only once.
	Open func() (io.ReadCloser, error)
}

// Compiler is the compiler that a profile is meant for. The zero value means any.
type Compiler struct {
	// Family is the compiler without its version: "clang", "rustc", "gcc" or "go".
	Family string
	// Major and Minor are its own version, or zero if none was given.
	Major, Minor int
	// LLVM is the major version of the LLVM in clang or rustc, or zero.
	LLVM int
}

// String returns the compiler as --for takes it.
func (c Compiler) String() string {
	switch {
	case c.Major == 0:
		return c.Family
	case c.Family == "rustc" || c.Family == "go":
		return fmt.Sprintf("%s-%d.%d", c.Family, c.Major, c.Minor)
	}
	return fmt.Sprintf("%s-%d", c.Family, c.Major)
}

// ErrUsage marks an error in what was asked for, as opposed to one in the data. Test with [errors.Is].
var ErrUsage = errors.New("wrong usage")

// Usagef returns an error that matches [ErrUsage].
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

type usageError struct{ error }

func (usageError) Is(target error) bool { return target == ErrUsage }

func (e usageError) Unwrap() error { return e.error }

// Remedy is a next step that changes a setting. Commands have different names for a setting, so the remedy
// travels as a value, and each command words it. Put it last in an error with %w, or in a warning with %v:
//
//	env.Warnf(code, 1, "the version is a guess; %v", plugins.Remedy{Setting: "for", Value: "gcc-N", Text: "add --for gcc-N"})
type Remedy struct {
	// Setting is a flag of profconv convert without its dashes, or an option as PLUGIN:KEY.
	Setting string `json:"setting"`
	// Value is what to set it to, if the remedy says.
	Value string `json:"value,omitempty"`
	// Text is the remedy in the words of profconv's own commands.
	Text string `json:"text"`
}

// Error returns the text.
func (r Remedy) Error() string { return r.Text }
