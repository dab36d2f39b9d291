package memprofyaml

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// pieceSize is about how much is parsed at once. A tree of YAML takes some fifty times its text.
const pieceSize = 256 << 10

type decoder struct {
	memprof.Records
	blocks []symbolmap.HeapStats
	guids  map[string]uint64
	// piece is text that is not parsed yet. Its first line has the number 1+linesBefore.
	piece       []byte
	linesBefore int
	err         error
}

func read(ctx context.Context, _ *plugins.Env, _ plugins.Input, r io.Reader) (*symbolmap.Map, error) {
	m, d := &symbolmap.Map{}, decoder{guids: map[string]uint64{}}
	d.Heap = &m.Heap
	d.Get = func(block int, field symbolmap.HeapField) (uint64, bool) { return d.blocks[block].Get(field) }
	lines := textio.NewScanner(r)
	// recordStart is how the first record of the current list begins.
	var recordStart []byte
	inRecords := false
	for before := 0; d.err == nil && lines.ScanAny(); before++ {
		line := lines.Line()
		switch text := bytes.TrimLeft(line, " "); {
		case len(text) == 0 || text[0] == '#':
		case string(line) == "---" || string(line) == "...":
			d.parse(ctx, before+1)
			inRecords = false
			continue
		case len(text) == len(line) && line[0] != '-':
			inRecords, recordStart = string(line) == recordsKey+":", nil
		case inRecords && recordStart == nil:
			recordStart = append(bytes.Repeat([]byte{' '}, len(line)-len(text)), "- "...)
		case inRecords && len(d.piece) > pieceSize && bytes.HasPrefix(line, recordStart):
			d.parse(ctx, before-1)
			d.piece = append(d.piece, recordsKey+":\n"...)
		}
		d.piece = append(append(d.piece, line...), '\n')
	}
	if err := lines.Err(); err != nil {
		return nil, fileio.Cause(err)
	}
	if d.parse(ctx, 0); d.err != nil {
		return nil, d.err
	}
	d.Fill()
	return m, nil
}

// parse reads the piece, and starts another after so many lines.
func (d *decoder) parse(ctx context.Context, linesBefore int) {
	for documents := yaml.NewDecoder(bytes.NewReader(d.piece)); d.err == nil; {
		var document yaml.Node
		if err := documents.Decode(&document); errors.Is(err, io.EOF) {
			d.err = context.Cause(ctx)
			break
		} else if err != nil {
			d.err = d.syntaxError(err)
		}
		for _, root := range document.Content {
			d.root(root)
		}
	}
	d.piece, d.linesBefore = d.piece[:0], linesBefore
}

// syntaxError counts the line of the library's message from the start of the file.
func (d *decoder) syntaxError(err error) error {
	text := regexp.MustCompile(`^line \d+`).ReplaceAllStringFunc(strings.TrimPrefix(err.Error(), "yaml: "), func(place string) string {
		line, _ := strconv.Atoi(place[len("line "):])
		return fmt.Sprint("line ", d.linesBefore+line)
	})
	return fmt.Errorf("%s; correct the YAML, or print it again with llvm-profdata show --memory", text)
}

func (d *decoder) failf(at *yaml.Node, format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("line %d: %w", d.linesBefore+at.Line, fmt.Errorf(format, args...))
	}
}

// content returns what a list or a mapping holds. A key with no value holds nothing.
func (d *decoder) content(n *yaml.Node, kind yaml.Kind, what string) []*yaml.Node {
	if n == nil || n.Tag == "!!null" {
		return nil
	}
	if n.Kind != kind {
		d.failf(n, "%s is expected here; check the indentation", what)
		return nil
	}
	return n.Content
}

func (d *decoder) list(n *yaml.Node) []*yaml.Node { return d.content(n, yaml.SequenceNode, "a list") }

// values returns those of the keys, of which the first few are required. One that is absent is nil.
func (d *decoder) values(n *yaml.Node, required int, keys ...string) []*yaml.Node {
	values := make([]*yaml.Node, len(keys))
	for pair := range slices.Chunk(d.content(n, yaml.MappingNode, "KEY: VALUE"), 2) {
		switch i := slices.Index(keys, pair[0].Value); {
		case pair[0].Value == rawKey:
			d.failf(pair[0], "it is what llvm-profdata prints for a raw heap profile, which no tool reads; give the raw profile itself")
		case i < 0:
			d.failf(pair[0], "the key %s is unknown; here it may be %s", textio.Excerpt(pair[0].Value), textio.Some(keys))
		case values[i] != nil:
			d.failf(pair[0], "%s is there twice; remove one, or put a line with --- between two profiles", keys[i])
		default:
			values[i] = pair[1]
		}
	}
	if i := slices.Index(values[:required], nil); i >= 0 {
		d.failf(n, "%s is missing; add it", keys[i])
	}
	return values
}

func (d *decoder) text(n *yaml.Node) string {
	if n == nil {
		return ""
	}
	if n.Kind != yaml.ScalarNode || strings.TrimSpace(n.Value) == "" || strings.ContainsAny(n.Value, "\x00\x01") {
		d.failf(n, "a name or a number is expected here; add it")
	}
	return strings.TrimSpace(n.Value) // YAML keeps a no-break space
}

func (d *decoder) number(n *yaml.Node, limit uint64) uint64 {
	if n == nil {
		return 0
	}
	value, err := strconv.ParseUint(d.text(n), 0, 64)
	if err != nil || value > limit {
		d.failf(n, "%s is not a number from 0 to %d; correct it", textio.Excerpt(n.Value), limit)
	}
	return value
}

func guidOf(text string, ofName func(string) uint64) (uint64, error) {
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		return strconv.ParseUint(digits, 16, 64)
	}
	if strings.Trim(text, "0123456789") == "" {
		return 0, strconv.ErrSyntax
	}
	return ofName(program.CanonicalName(text)), nil
}

func (d *decoder) function(n *yaml.Node) uint64 {
	text := d.text(n)
	guid, known := d.guids[text]
	if !known && d.err == nil {
		var err error
		if guid, err = guidOf(text, d.Heap.AddName); err != nil {
			d.failf(n, "%s is no function; write its mangled name, or its GUID in hexadecimal after 0x", textio.Excerpt(text))
		}
		d.guids[text] = guid
	}
	return guid
}

func (d *decoder) root(n *yaml.Node) {
	root := d.values(n, 0, recordsKey, dataKey)
	var fields []string
	for _, field := range memprof.Fields[1:] {
		fields = append(fields, field.Name)
	}
	for _, n := range d.list(root[0]) {
		v := d.values(n, 1, "GUID", "AllocSites", "CallSites")
		record := memprof.Record{GUID: d.function(v[0])}
		for _, n := range d.list(v[1]) {
			site := d.values(n, 2, "Callstack", "MemInfoBlock")
			record.Allocations = append(record.Allocations, memprof.Allocation{Stack: d.stack(site[0]), Block: uint32(len(d.blocks))})
			var stats symbolmap.HeapStats
			for i, n := range d.values(site[1], 0, fields...) {
				if field, value := symbolmap.HeapField(i+1), d.number(n, math.MaxUint64); n != nil && field <= memprof.LastStatistic {
					stats.Set(field, value)
				}
			}
			d.blocks = append(d.blocks, stats)
		}
		for _, n := range d.list(v[2]) {
			record.Calls = append(record.Calls, d.call(n))
		}
		d.List = append(d.List, record)
	}
	d.data(root[1])
}

func (d *decoder) call(n *yaml.Node) memprof.Call {
	if n.Kind == yaml.SequenceNode { // as LLVM 20 prints it
		return memprof.Call{Stack: d.stack(n)}
	}
	site := d.values(n, 1, "Frames", "CalleeGuids")
	call := memprof.Call{Stack: d.stack(site[0])}
	for _, n := range d.list(site[1]) {
		call.Callees = append(call.Callees, d.function(n))
	}
	return call
}

func (d *decoder) stack(n *yaml.Node) (stack symbolmap.StackID) {
	frames := d.list(n)
	if n != nil && (len(frames) == 0 || len(frames) > symbolmap.MaxDepth) {
		d.failf(n, "a stack has %d frames; give it 1 to %d", len(frames), symbolmap.MaxDepth)
	}
	for _, n := range slices.Backward(frames) {
		v := d.values(n, 4, "Function", "LineOffset", "Column", "IsInlineFrame")
		frame := symbolmap.HeapFrame{Function: d.function(v[0]), Offset: uint32(d.number(v[1], math.MaxUint32)), Column: uint32(d.number(v[2], math.MaxUint32))}
		switch strings.ToLower(d.text(v[3])) {
		case "true", "yes", "on", "y":
			frame.Inlined = true
		case "false", "no", "off", "n", "":
		default:
			d.failf(v[3], "%s is neither true nor false; correct it", textio.Excerpt(v[3].Value))
		}
		stack = d.Heap.Push(stack, d.Heap.Intern(frame))
	}
	return stack
}

func (d *decoder) data(n *yaml.Node) {
	lists := d.values(n, 0, "SampledRecords", "KnownColdSymbols", "KnownColdStrHashes")
	for _, n := range d.list(lists[0]) {
		v := d.values(n, 0, "Symbol", "Hash", "AccessCount", "Locations")
		if (v[0] == nil) == (v[1] == nil) {
			d.failf(n, "data need either Symbol or Hash; give one of them")
		}
		access := symbolmap.DataAccess{Symbol: program.CanonicalName(d.text(v[0])), Hash: d.number(v[1], math.MaxUint64), Count: d.number(v[2], math.MaxUint64)}
		for _, n := range d.list(v[3]) {
			at := d.values(n, 1, "FileName", "Line")
			access.Locations = append(access.Locations, symbolmap.Location{File: d.text(at[0]), Line: uint32(d.number(at[1], math.MaxUint32))})
		}
		d.Data = append(d.Data, access)
	}
	for _, n := range d.list(lists[1]) {
		d.Data = append(d.Data, symbolmap.DataAccess{Symbol: program.CanonicalName(d.text(n)), Cold: true})
	}
	for _, n := range d.list(lists[2]) {
		d.Data = append(d.Data, symbolmap.DataAccess{Hash: d.number(n, math.MaxUint64), Cold: true})
	}
}
