package memprof

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// SplitData returns the accesses to data in LLVM's three lists and its order: the hottest first, and the cold ones sorted.
func (r *Records) SplitData() (sampled []symbolmap.DataAccess, coldSymbols []string, coldHashes []uint64) {
	for _, access := range r.Data {
		switch {
		case !access.Cold:
			sampled = append(sampled, access)
		case access.Symbol != "":
			coldSymbols = append(coldSymbols, access.Symbol)
		default:
			coldHashes = append(coldHashes, access.Hash)
		}
	}
	slices.SortStableFunc(sampled, func(a, b symbolmap.DataAccess) int { return cmp.Compare(b.Count, a.Count) })
	slices.Sort(coldSymbols)
	slices.Sort(coldHashes)
	return sampled, coldSymbols, coldHashes
}

// Comment returns the lines with which LLVM's YAML starts.
func (s Summary) Comment() string {
	return fmt.Sprintf(`---
# MemProfSummary:
#   Total contexts: %d
#   Total cold contexts: %d
#   Total hot contexts: %d
#   Maximum cold context total size: %d
#   Maximum warm context total size: %d
#   Maximum hot context total size: %d
`, s.Contexts, s.Cold, s.Hot, s.MaxSize[Cold], s.MaxSize[NotCold], s.MaxSize[Hot])
}

// Hex writes a GUID as LLVM's YAML does.
func Hex(guid uint64) string { return "0x" + strconv.FormatUint(guid, 16) }

// WriteYAML prints the records as llvm-profdata show --memory does, with each function as spell gives it.
func (r *Records) WriteYAML(w io.Writer, summary Summary, spell func(guid uint64) string) error {
	y := yamlWriter{Writer: bufio.NewWriter(w), Records: r, spell: spell, frames: make([]string, r.Heap.NumFrames())}
	y.WriteString(summary.Comment())
	sampled, coldSymbols, coldHashes := r.SplitData()
	if len(r.Data) > 0 {
		fmt.Fprintf(y, "#   Num hot symbols and string literals: %d\n#   Num known cold symbols: %d\n#   Num known cold string literals: %d\n",
			len(sampled), len(coldSymbols), len(coldHashes))
	}
	y.WriteString("---\n")
	if len(r.List) > 0 {
		y.WriteString("HeapProfileRecords:\n")
	}
	for _, record := range r.List {
		if err := y.record(record); err != nil {
			return err
		}
	}
	if len(r.Data) > 0 {
		y.data(sampled, coldSymbols, coldHashes)
	}
	y.WriteString("...\n")
	return y.Flush()
}

type yamlWriter struct {
	*bufio.Writer
	*Records
	spell func(uint64) string
	// frames has the line of each frame that was printed.
	frames []string
}

// key pads as LLVM does.
func key(indent, name string) string {
	return indent + name + ":" + strings.Repeat(" ", max(1, 16-len(name)))
}

// flow returns a line with items in brackets, broken where LLVM breaks it.
func flow(start, brackets string, items ...string) string {
	const width = 80
	var text strings.Builder
	line := start + brackets[:1] + " "
	for i, item := range items {
		if i > 0 {
			line += ", "
		}
		if len(line) > width {
			text.WriteString(line + "\n")
			line = strings.Repeat(" ", len(start)+2)
		}
		line += item
	}
	return text.String() + line + " " + brackets[1:] + "\n"
}

func (y *yamlWriter) record(record Record) error {
	_, err := y.WriteString(key("  - ", "GUID") + y.spell(record.GUID) + "\n")
	if len(record.Allocations) > 0 {
		y.WriteString("    AllocSites:\n")
	}
	for _, a := range record.Allocations {
		y.WriteString("      - Callstack:\n")
		y.stack(a.Stack)
		y.block(int(a.Block))
	}
	if len(record.Calls) > 0 {
		y.WriteString("    CallSites:\n")
	}
	for _, call := range record.Calls {
		y.WriteString("      - Frames:\n")
		y.stack(call.Stack)
		var callees []string
		for _, callee := range call.Callees {
			callees = append(callees, y.spell(callee))
		}
		if callees != nil {
			y.WriteString(flow(key("        ", "CalleeGuids"), "[]", callees...))
		}
	}
	return err
}

func (y *yamlWriter) stack(stack symbolmap.StackID) {
	for stack != 0 {
		var id symbolmap.FrameID
		if stack, id = y.Heap.Pop(stack); y.frames[id] == "" {
			f := y.Heap.Frame(id)
			y.frames[id] = flow("          - ", "{}", "Function: "+y.spell(f.Function), fmt.Sprint("LineOffset: ", f.Offset),
				fmt.Sprint("Column: ", f.Column), fmt.Sprint("IsInlineFrame: ", f.Inlined))
		}
		y.WriteString(y.frames[id])
	}
}

func (y *yamlWriter) block(block int) {
	empty := true
	for field := symbolmap.AllocCount; field <= HistogramPointer; field++ {
		if value, known := y.Get(block, field); known {
			if empty {
				y.WriteString("        MemInfoBlock:\n")
			}
			y.WriteString(key("          ", Fields[field].Name))
			y.Write(append(strconv.AppendUint(y.AvailableBuffer(), value, 10), '\n'))
			empty = false
		}
	}
	if empty {
		y.WriteString(key("        ", "MemInfoBlock") + "{}\n")
	}
}

func (y *yamlWriter) data(sampled []symbolmap.DataAccess, coldSymbols []string, coldHashes []uint64) {
	line := func(indent, name string, value any) { fmt.Fprintf(y, "%s%v\n", key(indent, name), value) }
	y.WriteString("DataAccessProfiles:\n")
	if len(sampled) > 0 {
		y.WriteString("  SampledRecords:\n")
	}
	for _, access := range sampled {
		if access.Symbol != "" {
			line("    - ", "Symbol", textio.YAMLScalar(access.Symbol))
		} else {
			line("    - ", "Hash", access.Hash)
		}
		if line("      ", "AccessCount", access.Count); len(access.Locations) > 0 {
			y.WriteString("      Locations:\n")
		}
		for _, at := range access.Locations {
			line("        - ", "FileName", textio.YAMLScalar(at.File))
			line("          ", "Line", at.Line)
		}
	}
	if len(coldSymbols) > 0 {
		y.WriteString("  KnownColdSymbols:\n")
	}
	for _, symbol := range coldSymbols {
		y.WriteString("    - " + textio.YAMLScalar(symbol) + "\n")
	}
	var hashes []string
	for _, hash := range coldHashes {
		hashes = append(hashes, strconv.FormatUint(hash, 10))
	}
	if hashes != nil {
		y.WriteString(flow(key("  ", "KnownColdStrHashes"), "[]", hashes...))
	}
}
