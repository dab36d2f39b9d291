package plugins

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"
)

// Env is what a plugin may ask of the run that it is part of. The zero value works, and reports nowhere;
// [NewEnv] makes one with options. Its methods may be called from many goroutines.
type Env struct {
	Options Values
	// Jobs is the number of threads that the user allows; see [Env.Threads].
	Jobs int
	// For is the compiler that the output is meant for.
	For Compiler
	// Binaries are the files that the user gave with --binary.
	Binaries []string
	// SkipDamaged says that inputs which cannot be read are left out; see [Env.Damaged].
	SkipDamaged bool
	// Inspecting says that the run writes no profile, so a reader may return one that no compiler could use.
	Inspecting bool

	// Report receives what the methods of Env say.
	Report func(Message)
	// Locate serves [Env.FindBinary].
	Locate func(context.Context, BinaryQuery) (Binary, error)
	// Create serves [Env.CreateOutput].
	Create func(path string) (io.Writer, error)
	// SetAside serves [Env.Unmixed]. It takes an input that the run will read again, in another call.
	SetAside func(Input)
}

// Message is something that a plugin tells the user. The methods of [Env] make them.
type Message struct {
	Kind MessageKind
	// Key is the code of a warning, the unit of a tally, the name of a damaged input, or the key of a detail.
	Key  string
	Text string
	// Count is the number of occurrences, the work done, or the version of a file.
	Count uint64
	// Total is all the work there is to do.
	Total uint64
	// Cause tells apart the causes of one warning code. Where it is empty, the text does.
	Cause string
	// Remedy is the one with which the text of a warning ends, if any.
	Remedy Remedy
}

// MessageKind says which method of [Env] made a message.
type MessageKind uint8

// The kinds of message.
const (
	NoteMessage MessageKind = iota
	WarningMessage
	TallyMessage
	ProgressMessage
	DamagedMessage
	VersionMessage
	DetailMessage
)

func (e *Env) report(m Message) {
	if e.Report != nil {
		e.Report(m)
	}
}

// Threads returns how many goroutines to work with.
func (e *Env) Threads() int {
	if e.Jobs > 0 {
		return e.Jobs
	}
	return runtime.GOMAXPROCS(0)
}

// Notef adds a line to the closing summary. Equal lines appear once.
func (e *Env) Notef(format string, args ...any) {
	e.report(Message{Kind: NoteMessage, Text: fmt.Sprintf(format, args...)})
}

// Warnf reports n occurrences of something that may make the profile worse, and nothing if n is zero.
// The code is a stable name in lower case with hyphens. Each format is one cause, and is shown once,
// with the sum of its occurrences and one of its texts. The last argument may be a [Remedy], or an error with one.
func (e *Env) Warnf(code string, n uint64, format string, args ...any) {
	if n == 0 {
		return
	}
	m := Message{Kind: WarningMessage, Key: code, Count: n, Text: fmt.Sprintf(format, args...)}
	// A format such as "%s: %v" has no words of its own, and leaves the cause to its arguments.
	if strings.Trim(format, "%sv:; ") != "" {
		m.Cause = format
	}
	if len(args) > 0 {
		if last, isError := args[len(args)-1].(error); isError {
			m.Remedy, _ = errors.AsType[Remedy](last)
		}
	}
	e.report(m)
}

// Version reports the version of the format that an input is in. The report lists it, and check compares it with a compiler's.
func (e *Env) Version(version uint64) { e.report(Message{Kind: VersionMessage, Count: version}) }

// Detail appends an item, as JSON, to the list of that key under "details" in the report.
func (e *Env) Detail(key string, item any) error {
	encoded, err := json.Marshal(item)
	if err == nil {
		e.report(Message{Kind: DetailMessage, Key: key, Text: string(encoded)})
	}
	return err
}

// CreateOutput starts a further output of the run, under the rules of the main one: it may not replace what the
// run reads, and the old file stays unless the whole run succeeds. The writer keeps its first error, and the run fails with it.
func (e *Env) CreateOutput(path string) (io.Writer, error) {
	if e.Create == nil {
		return nil, fmt.Errorf("cannot write %s: this run takes no further output; write each file in a run of its own", path)
	}
	return e.Create(path)
}

// Tally reports what became of n things, as in Tally("ranges", "dropped: backwards", 3).
// The summary shows each unit as the sum of its outcomes, so tally a thing once, where its outcome is known.
func (e *Env) Tally(unit, outcome string, n uint64) {
	if n > 0 {
		e.report(Message{Kind: TallyMessage, Key: unit, Text: outcome, Count: n})
	}
}

// Progress reports how far the plugin's work has come, in any unit. A total of zero means unknown.
func (e *Env) Progress(done, total uint64) {
	e.report(Message{Kind: ProgressMessage, Count: done, Total: total})
}

// Damaged decides about an input that cannot be read. It returns the error for the reader to fail with,
// or nil if the reader is to go on and leave out all of that input.
func (e *Env) Damaged(input Input, cause error) error {
	if !e.SkipDamaged || errors.Is(cause, context.Canceled) || errors.Is(cause, ErrUsage) {
		return fmt.Errorf("%s: %w", input.Name, cause)
	}
	e.report(Message{Kind: DamagedMessage, Key: input.Name, Text: cause.Error(), Count: 1})
	return nil
}

// Unmixed decides about an input that does not mix with another, which the reader keeps. It returns the error for
// the reader to fail with, or nil if the reader is to leave it out. Which inputs stay in the end is for the run to say.
func (e *Env) Unmixed(input, other Input, cause error) error {
	switch {
	case e.SetAside != nil:
		e.SetAside(input)
		return nil
	case !e.SkipDamaged:
		return fmt.Errorf("%s does not mix with %s: %w", input.Name, other.Name, cause)
	}
	return e.Damaged(input, fmt.Errorf("it does not mix with %s: %w", other.Name, cause))
}

// BinaryQuery describes an executable or a library. One with no build id and no path asks for the only binary given.
type BinaryQuery struct {
	// BuildID is in lower-case hexadecimal.
	BuildID string
	// Path is the file's name where it ran. Its last element counts only where there is no build id to compare.
	Path string
	// NeedsCode says that a debug file alone will not do.
	NeedsCode bool
}

// Binary is where an executable or a library was found.
type Binary struct {
	// Path holds the code, unless only a debug file was found.
	Path string
	// DebugPath holds the debug information. It is Path when no separate file was found.
	DebugPath string
	// InPlace says that the user did not point to it: it was found at the path where it ran.
	InPlace bool
	// ByName says that it is a guess: no build id, and not the recorded path, but only its name ties it to the query.
	ByName bool
	// Layout is that of the file at Path. [Binary.Address] turns recorded offsets into addresses with it.
	Layout *Layout
}

// ErrNoBinary is matched by the error of [Env.FindBinary] when nothing fits.
var ErrNoBinary = errors.New("binary not found")

// FindBinary looks for a binary among those given, in debug directories and on debuginfod servers,
// as the user allowed. If none were given, it also looks at the path where the binary ran.
func (e *Env) FindBinary(ctx context.Context, query BinaryQuery) (Binary, error) {
	if e.Locate == nil {
		return Binary{}, ErrNoBinary
	}
	return e.Locate(ctx, query)
}
