package folded

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// weight keeps whole numbers exact, which a float64 would not.
type weight struct {
	whole    uint64
	fraction float64
}

// cutWeight splits a line at its last space, since names hold spaces too.
func cutWeight(line string) (stack string, w weight, ok bool) {
	start := strings.LastIndexAny(line, " \t") + 1
	stack, number := strings.TrimSpace(line[:start]), line[start:]
	if number == "" || number[0]-'0' > 9 {
		return stack, w, false
	}
	var err error
	if w.whole, err = strconv.ParseUint(number, 10, 64); err == nil {
		return stack, w, true
	}
	x, err := strconv.ParseFloat(number, 64) // awk prints 1e+06
	if err != nil || x >= 1<<64 || strings.ContainsAny(number, "xX_") {
		return stack, weight{}, false
	}
	whole, fraction := math.Modf(x)
	return stack, weight{uint64(whole), fraction}, true
}

func isComment(line string) bool {
	_, _, weighed := cutWeight(line)
	return strings.HasPrefix(line, "# ") || strings.HasPrefix(line, "#") && !weighed
}

// detect asks much of a file that has no semicolon, as a name and a number could be anything.
func detect(head []byte) bool {
	lines := textio.FirstLines(head, 64)
	if last := len(lines) - 1; len(head) == plugins.HeadSize && last >= 0 {
		if last == 0 { // one stack fills the head
			return strings.Count(lines[0], separator) >= 32 && !strings.Contains(lines[0], "; ") && !strings.Contains(lines[0], "=")
		}
		lines = lines[:last]
	}
	stacks, plainNames := 0, 0
	for _, line := range lines {
		stack, _, ok := cutWeight(strings.TrimSpace(line))
		switch {
		case !ok && stacks > 0: // the reader names the line
			return true
		case !ok:
			return false
		case strings.Contains(stack, separator):
			stacks++
		case stack != "" && !isNumber(stack) && (!strings.ContainsAny(stack, " \t:=") || strings.Contains(stack, "::") || strings.HasSuffix(stack, ")")):
			plainNames++
		}
	}
	return stacks > 0 || plainNames > 0 && plainNames == len(lines)
}

func isNumber(word string) bool {
	return word[0]-'0' <= 9 && strings.Trim(word, "0123456789abcdefxABCDEF.") == ""
}

func read(ctx context.Context, env *plugins.Env, _ plugins.Input, r io.Reader) (*symbolmap.Map, error) {
	lines, column := textio.NewScanner(r), env.Options[columnOption]
	weights, differential := map[string]weight{}, column == ""
	for lines.Scan() && ctx.Err() == nil {
		line := string(bytes.TrimSpace(lines.Line()))
		if line == "" || isComment(line) {
			continue
		}
		stack, w, ok := cutWeight(line)
		shorter, before, twice := cutWeight(stack)
		switch {
		case !ok || strings.ContainsRune(line, 0):
			return nil, lines.Errorf("%s is not a stack and its weight; write each as OUTER;INNER 123, with no sign and no commas in the number", textio.Excerpt(line))
		case column != beforeColumn && column != afterColumn:
		case !twice:
			return nil, lines.Errorf("%s has only one weight; leave out the option %s", textio.Excerpt(line), columnOption)
		case column == beforeColumn:
			stack, w = shorter, before
		default:
			stack = shorter
		}
		sum := weights[stack]
		weights[stack], differential = weight{symbolmap.Add(sum.whole, w.whole), sum.fraction + w.fraction}, differential && twice && shorter != ""
	}
	if err := errors.Join(lines.Err(), context.Cause(ctx)); err != nil {
		return nil, err
	}
	if differential && len(weights) > 0 {
		return nil, fmt.Errorf("every line ends in two numbers, as in a differential file; %w", plugins.Remedy{
			Setting: "folded:" + columnOption, Text: "choose with --from folded:column=before or column=after, or with column=only if the first belongs to a name",
		})
	}
	return fill(env, weights), nil
}

// fill makes each stack a calling context with one count, at no position.
func fill(env *plugins.Env, weights map[string]weight) *symbolmap.Map {
	m := &symbolmap.Map{Samples: symbolmap.Samples{Contexts: true, NoLines: true}}
	scale := max(env.Options.Integer(scaleOption), 1)
	var total, rounded uint64
	var frames []symbolmap.Frame
	names := map[string]string{} // so that a name does not keep its whole line
	outermost := map[string]bool{}
	for stack, w := range weights {
		scaled := w.fraction * float64(scale)
		n := symbolmap.Add(symbolmap.Multiply(w.whole, scale), uint64(min(math.Round(scaled), 1<<63)))
		if math.Abs(scaled-math.Round(scaled)) > 1e-6 || n == 0 && scaled > 0 {
			n, rounded = max(n, 1), rounded+1
		}
		frames = frames[:0]
		for name := range strings.SplitSeq(strings.Trim(stack, separator), separator) {
			if name == "" {
				name = unknown
			}
			if names[name] == "" {
				name = strings.Clone(name)
				names[name] = name
			}
			frames = append(frames, symbolmap.Frame{Name: names[name]})
		}
		last := len(frames) - 1
		leaf := m.Samples.Root(frames[last].Name, frames[:last]...)
		leaf.Total, total = symbolmap.Add(leaf.Total, n), symbolmap.Add(total, n)
		leaf.AddCount(symbolmap.Position{}, n)
		outermost[frames[0].Name] = true
	}
	warnOfJoins(env, names, outermost)
	env.Tally("samples", "in stacks", total)
	env.Warnf("rounded-weights", rounded, "weights with fractions are rounded, to at least 1; %v",
		plugins.Remedy{Setting: "folded:" + scaleOption, Text: "keep more digits with --from folded:scale=1000"})
	return m
}

var weightInName = textio.Pattern(` [0-9][0-9.]*`)

// warnOfJoins looks for a weight with an outermost frame right after it. Such a line is valid, but not meant.
func warnOfJoins(env *plugins.Env, names map[string]string, outermost map[string]bool) {
	for name := range names {
		if at := weightInName().FindStringIndex(name); at != nil && outermost[name[at[1]:]] {
			env.Warnf("unread-data", 1, "two lines seem to run together in %s; if files were joined, give each as an input of its own", textio.Excerpt(name))
		}
	}
}
