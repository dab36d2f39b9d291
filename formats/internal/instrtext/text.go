// Package instrtext reads and writes LLVM's instrumented profile as text.
package instrtext

import (
	"strconv"
	"strings"

	"github.com/profconv/profconv/formats/internal/instrtarget"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const (
	// unknownTarget stands for the value 0.
	unknownTarget = "** External Symbol **"
	tracesFlag    = instrprof.TracesFlag
	// entryOnlyComment keeps a kind for which LLVM's text has no flag.
	entryOnlyComment = "# Only function entries are instrumented"
)

// flags are the lines of the header in the order of writing, each with its comment in LLVM.
var flags = [...]struct {
	line, comment string
	kind          symbolmap.CounterKind
}{
	{":csir", "CSIR level Instrumentation Flag", symbolmap.IRLevel | symbolmap.ContextSensitive},
	{":ir", "IR level Instrumentation Flag", symbolmap.IRLevel},
	{":entry_first", "Always instrument the function entry block", symbolmap.EntryFirst},
	{":instrument_loop_entries", "Always instrument the loop entry blocks", symbolmap.LoopEntries},
	{":single_byte_coverage", "Instrument block coverage", symbolmap.ByteCoverage},
}

// Plugin returns the format instr-text.
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name:       "instr-text",
		Doc:        "LLVM's instrumented profile as text (.proftext)",
		Options:    instrtarget.TraceOptions(),
		Detect:     detect,
		Read:       plugins.ReadEach(read),
		Write:      write,
		Holds:      symbolmap.CountersPart,
		Extensions: []string{".proftext", ".txt"},
		Compilers:  []string{"clang", "rustc"},
	}
}

// detect looks for a flag, or for a name and then a hash. Lists of ranges start with a number or a context,
// and the text of perf script may have a count after a record.
func detect(head []byte) bool {
	lines := textio.FirstLines(head, 2)
	if len(lines) == 0 {
		return false
	}
	first := strings.TrimSpace(lines[0])
	if word, isFlag := strings.CutPrefix(strings.ToLower(first), ":"); isFlag {
		return word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz_") == ""
	}
	isName := !isNumber(first) && !strings.HasPrefix(first, "[") && !strings.HasPrefix(first, "//") && !strings.Contains(first, "PERF_RECORD_")
	return len(lines) == 2 && isName && isNumber(strings.TrimSpace(lines[1]))
}

func isNumber(text string) bool {
	_, err := strconv.ParseUint(text, 0, 64)
	return err == nil
}

// isBitmapSize reports whether what follows a dollar sign is meant as a number, if only a damaged one, and not as a name.
func isBitmapSize(text string) bool {
	text = strings.TrimSpace(text)
	return isNumber(text) || strings.ContainsAny(text, "0123456789") && strings.Trim(text, "0123456789.,+- ") == ""
}
