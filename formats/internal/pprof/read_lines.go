package pprof

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// nameOf prefers the linker's name, since pprof demangles the other.
func nameOf(f *profile.Function) string { return cmp.Or(f.SystemName, f.Name) }

func isNamed(l *profile.Location) bool {
	return len(l.Line) > 0 && !slices.ContainsFunc(l.Line, func(line profile.Line) bool { return nameOf(line.Function) == "" })
}

func hasLine(l *profile.Location) bool { return len(l.Line) > 0 && l.Line[0].Line > 0 }

// interrupted leaves out the frame with which Go preempts a goroutine. The one under it is an exact instruction, not a call.
func interrupted(stack []*profile.Location) []*profile.Location {
	if len(stack) > 1 && isNamed(stack[0]) && nameOf(stack[0].Line[0].Function) == "runtime.asyncPreempt" {
		return stack[1:]
	}
	return stack
}

func positionOf(line profile.Line) symbolmap.Position {
	return frames.Frame{Function: frames.Function{Start: line.Function.StartLine}, Line: line.Line}.Position()
}

// readLines counts each sample at its line, and as a call from the location under it. Those are the two that Go reads.
func (r *reader) readLines(samples *symbolmap.Samples) error {
	if err := r.checkLines(); err != nil {
		return err
	}
	samples.Contexts = r.env.Options.Flag(contextsOption)
	var attributed, unnamed uint64
	for _, s := range r.profile.Sample {
		stack, n := s.Location, r.value(s)
		if r.env.For.Family != goFamily {
			stack = interrupted(stack)
		}
		if end := slices.IndexFunc(stack, func(l *profile.Location) bool { return !isNamed(l) }); end >= 0 {
			stack = stack[:end]
		}
		if len(stack) == 0 {
			unnamed = symbolmap.Add(unnamed, n)
			continue
		}
		attributed = symbolmap.Add(attributed, n)
		leaf := stack[0].Line
		symbolAt(samples, stack, n).AddCount(positionOf(leaf[0]), n)
		if len(stack) > 1 {
			symbolAt(samples, stack[1:], 0).AddTarget(positionOf(stack[1].Line[0]), nameOf(leaf[len(leaf)-1].Function), n)
		}
	}
	r.env.Tally(r.unit, "attributed by their lines", attributed)
	r.env.Tally(r.unit, "dropped: no function", unnamed)
	return nil
}

func (r *reader) checkLines() error {
	if slices.ContainsFunc(r.profile.Location, func(l *profile.Location) bool { return len(l.Line) > symbolmap.MaxDepth }) {
		return fmt.Errorf("a location is inlined more than %d deep; profile the program again", symbolmap.MaxDepth)
	}
	for _, f := range r.profile.Function {
		if strings.ContainsRune(nameOf(f), 0) {
			return fmt.Errorf("the function name %q holds a NUL byte; copy the file again, or profile the program again", nameOf(f))
		}
	}
	var names []string
	for f := range r.startless() {
		names = append(names, textio.Printable(nameOf(f)))
	}
	slices.Sort(names)
	r.env.Warnf("no-start-lines", uint64(len(names)), "the profile has no start line for %s, so positions there are lines of the file, which no compiler can place; give the program with --binary",
		textio.Some(names))
	return nil
}

// symbolAt returns the innermost symbol of a stack's first location, and adds to the totals on the way there.
func symbolAt(samples *symbolmap.Samples, stack []*profile.Location, total uint64) *symbolmap.Symbol {
	var callers []symbolmap.Frame
	if samples.Contexts {
		for _, l := range slices.Backward(stack[1:]) {
			for _, line := range slices.Backward(l.Line) {
				callers = append(callers, symbolmap.Frame{Name: nameOf(line.Function), At: positionOf(line)})
			}
		}
	}
	lines := stack[0].Line
	symbol := samples.Root(nameOf(lines[len(lines)-1].Function), callers...)
	for i := len(lines) - 1; ; i-- {
		if symbol.Total = symbolmap.Add(symbol.Total, total); i == 0 {
			return symbol
		}
		symbol = symbol.Inline(positionOf(lines[i]), nameOf(lines[i-1].Function))
	}
}
