package symbolize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

const accessesOption, accessesPIDOption = "data-accesses", "data-accesses-pid"

// The two records of perf report -D that count.
var (
	mappingRecord = textio.Pattern(`PERF_RECORD_MMAP2? (-?\d+)/-?\d+: \[(0x[0-9a-f]+)\((0x[0-9a-f]+)\) @ (0x[0-9a-f]+|0)\b.*?\]: [-a-z]+ (.*)`)
	accessRecord  = textio.Pattern(`PERF_RECORD_SAMPLE\(.*?\): (-?\d+)/-?\d+: (0x[0-9a-f]+|0) period: \d+ addr: (0x[0-9a-f]+|0)`)
)

// access is an instruction and what it read, as offsets in the file of one binary.
type access struct{ code, data uint64 }

type mapping struct{ start, size, offset uint64 }

// parseAccesses counts the accesses of a binary to itself. A process without mappings of its own has those of its parent,
// which are taken to be the latest that fit.
func parseAccesses(ctx context.Context, text io.Reader, isBinary func(path string) bool, isCounted func(pid string) bool) (counted map[access]uint64, all uint64, err error) {
	number := func(text []byte) uint64 { n, _ := strconv.ParseUint(string(text), 0, 64); return n }
	counted, byPID := map[access]uint64{}, map[string][]mapping{}
	var latest string
	lines := textio.NewScanner(text)
	for lines.Scan() && ctx.Err() == nil {
		if f := accessRecord().FindSubmatch(lines.Line()); f != nil && isCounted(string(f[1])) {
			mappings, found := byPID[string(f[1])]
			if all++; !found {
				mappings = byPID[latest]
			}
			code, inCode := offsetIn(mappings, number(f[2]))
			if data, inData := offsetIn(mappings, number(f[3])); inCode && inData {
				counted[access{code, data}]++
			}
		} else if f := mappingRecord().FindSubmatch(lines.Line()); f != nil && isBinary(strings.TrimSpace(string(f[5]))) {
			latest = string(f[1])
			byPID[latest] = append(byPID[latest], mapping{number(f[2]), number(f[3]), number(f[4])})
		}
	}
	return counted, all, cmp.Or(lines.Err(), context.Cause(ctx))
}

func offsetIn(mappings []mapping, address uint64) (uint64, bool) {
	for _, m := range slices.Backward(mappings) {
		if address-m.start < m.size {
			return address - m.start + m.offset, true
		}
	}
	return 0, false
}

// vtableLoad is how often an instruction was seen to read a vtable.
type vtableLoad struct {
	address, count uint64
	vtable         string
}

// readAccesses marks the code that read vtables as wanted.
func (c *conversion) readAccesses(ctx context.Context, b *pairing.Binary, byProbesOrContexts bool) (loads []vtableLoad, err error) {
	options := c.env.Options
	path := options[accessesOption]
	if path == "" {
		return nil, nil
	}
	if byProbesOrContexts {
		return nil, errors.New("vtables are counted only by line and without calling contexts; turn off probes and contexts, or leave out the data accesses")
	}
	text, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, fileio.Cause(err))
	}
	defer text.Close()
	isBinary := func(recorded string) bool {
		return objfile.SameName(b.Path, recorded) || slices.ContainsFunc(b.Mappings, func(m *pairing.Mapping) bool { return m.ID.Path == recorded })
	}
	isCounted := func(pid string) bool {
		return !options.Has(accessesPIDOption) || pid == strconv.FormatUint(options.Integer(accessesPIDOption), 10)
	}
	counted, all, err := parseAccesses(ctx, text, isBinary, isCounted)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if all == 0 {
		return nil, fmt.Errorf("%s has no sample of the process; record with perf record -d, and print with perf report -D", path)
	}
	vtableAt, err := c.vtableFinder()
	if err != nil {
		return nil, err
	}
	var kept uint64
	for a, n := range counted {
		if address, inCode := c.program.Code.AddressOf(a.code); inCode && vtableAt(a.data) != "" {
			loads, kept = append(loads, vtableLoad{address, n, vtableAt(a.data)}), kept+n
			c.program.Want(address)
		}
	}
	c.env.Notef("%s of the %s data accesses in %s read a vtable of %s", textio.Number(kept), textio.Number(all), path, b.Path)
	if kept == 0 {
		c.env.Warnf("empty-input", 1, "no data access in %s reads a vtable of %s; record loads with perf record -d, and give the unstripped binary", path, b.Path)
	}
	return loads, nil
}

// vtableFinder returns a function that names the vtable at an offset in the file.
func (c *conversion) vtableFinder() (func(offset uint64) string, error) {
	symbols, err := c.program.SymbolFile().Symbols()
	vtables := slices.DeleteFunc(slices.Clone(symbols), func(s objfile.Symbol) bool { return !strings.HasPrefix(s.Name, "_ZTV") })
	slices.SortFunc(vtables, func(a, b objfile.Symbol) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Name, b.Name))
	})
	segments := c.program.Code.Layout(nil).Segments
	return func(offset uint64) string {
		for _, s := range segments {
			address := s.Address + offset - s.Offset
			i := sort.Search(len(vtables), func(i int) bool { return vtables[i].Address > address }) - 1
			if offset-s.Offset < s.Size && i >= 0 && address-vtables[i].Address < vtables[i].Size {
				return vtables[i].Name
			}
		}
		return ""
	}, err
}

func (c *conversion) countVTables(loads []vtableLoad, samples *symbolmap.Samples) {
	for _, load := range loads {
		part := c.program.RangeAt(load.address)
		if part == nil {
			continue
		}
		s, at := samples.Root(part.Function.Name), symbolmap.Position{}
		for i, f := range part.AppendFrames(nil, load.address) {
			if i > 0 {
				s = s.Inline(at, f.Name)
			}
			at = c.program.Position(part.Source, f.Declaration, f.At)
		}
		s.AddVTable(at, load.vtable, load.count)
	}
}
