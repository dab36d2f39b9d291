package folded

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

type writer struct {
	w     io.Writer
	style names.Style
	// spellings has each name as it is written, and changed counts those that could not stay.
	spellings      map[string]string
	changed, lines uint64
	weighed        bool
	err            error
}

func write(ctx context.Context, env *plugins.Env, m *symbolmap.Map, output io.Writer) error {
	w := &writer{w: output, style: names.StyleOf(env.Options.Flag(demangleOption)), spellings: map[string]string{}}
	if m.Parts()&symbolmap.AddressesPart != 0 {
		if err := w.writeRecording(ctx, env, &m.Addresses); err != nil {
			return err
		}
	}
	var stack []byte
	for root := range m.Samples.Roots() {
		stack = stack[:0]
		for _, caller := range root.Callers {
			stack = append(append(stack, w.spell(caller.Name)...), separator...)
		}
		w.writeTree(stack, root.Symbol)
	}
	if w.err == nil && !w.weighed {
		return errors.New("every count of the profile is zero; profile a longer run")
	}
	env.Tally("stacks", "written", w.lines)
	env.Warnf("names-changed", w.changed, "folded stacks cannot hold semicolons or control characters in names, so those are replaced; to keep them, write pprof")
	return w.err
}

func (w *writer) spell(name string) string {
	spelled, known := w.spellings[name]
	if !known {
		// Rust's arrays have semicolons, so demangling alone is no cause for a warning.
		if spelled = escape(w.style(name)); escape(name) != name {
			w.changed++
		}
		w.spellings[name] = spelled
	}
	return spelled
}

// escape keeps a name one frame of one line, which is no comment.
func escape(name string) string {
	name = strings.TrimSpace(strings.ReplaceAll(textio.Printable(name), separator, ":"))
	if name == "" || name == "#" || strings.HasPrefix(name, "# ") {
		return "_" + name
	}
	return name
}

// writeTree gives each symbol the weight that its inlined callees leave. The stack is empty or ends in a separator.
func (w *writer) writeTree(stack []byte, s *symbolmap.Symbol) {
	stack = append(stack, w.spell(s.Name())...)
	for _, callee := range s.Inlined() {
		stack = append(stack, separator...)
		w.writeTree(stack, callee)
		stack = stack[:len(stack)-len(separator)]
	}
	w.writeLine(stack, layout.Self(s))
}

func (w *writer) writeLine(stack []byte, n uint64) {
	if w.err == nil {
		_, w.err = w.w.Write(append(strconv.AppendUint(append(stack, ' '), n, 10), '\n'))
		w.lines, w.weighed = w.lines+1, w.weighed || n > 0
	}
}

func (w *writer) writeRecording(ctx context.Context, env *plugins.Env, addresses *symbolmap.Addresses) error {
	recording, err := frames.Open(ctx, env, addresses)
	if err != nil {
		return err
	}
	defer recording.Close()
	s := &stackSink{writer: w, numbers: map[string]int{}, weights: map[string]uint64{}}
	if err := recording.Emit(ctx, s); err != nil {
		return err
	}
	byText := map[string]uint64{}
	for key, n := range s.weights {
		text := s.text([]byte(key))
		byText[text] = symbolmap.Add(byText[text], n)
	}
	for _, stack := range slices.Sorted(maps.Keys(byText)) {
		w.writeLine([]byte(stack), byText[stack])
	}
	return nil
}

// stackSink adds up the samples of a recording by the names of their frames.
type stackSink struct {
	*writer
	// locations has the inline stack of each location as text, and numbers the way back.
	locations []string
	numbers   map[string]int
	// weights is by the numbers of a stack's locations, outermost first.
	weights map[string]uint64
	key     []byte
}

func (s *stackSink) Location(m *frames.Mapping, _ uint64, inlined ...frames.Frame) int {
	var spelled []string
	for _, frame := range slices.Backward(inlined) {
		spelled = append(spelled, s.spell(frame.Name))
	}
	if spelled == nil {
		spelled = []string{s.spell(m.PlaceName())}
	}
	text := strings.Join(spelled, separator)
	number, known := s.numbers[text]
	if !known {
		number, s.numbers[text], s.locations = len(s.locations), len(s.locations), append(s.locations, text)
	}
	return number
}

func (s *stackSink) AddSample(n uint64, stack []int) {
	s.key = s.key[:0]
	for _, number := range slices.Backward(stack) {
		s.key = binary.LittleEndian.AppendUint32(s.key, uint32(number))
	}
	s.weights[string(s.key)] = symbolmap.Add(s.weights[string(s.key)], n)
}

// AddCall passes over the counts of calls, as a flame graph shows only where the time went.
func (*stackSink) AddCall(uint64, frames.Function, int) {}

func (s *stackSink) text(key []byte) string {
	var texts []string
	for number := range slices.Chunk(key, 4) {
		texts = append(texts, s.locations[binary.LittleEndian.Uint32(number)])
	}
	return strings.Join(texts, separator)
}
