package unsymbolized

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// AutoFDO returns the format "autofdo-text", which simpleperf inject writes. For each binary it has:
//
//	NUMBER OF RANGES
//	FIRST-LAST:COUNT
//	NUMBER OF ADDRESSES
//	ADDRESS:COUNT
//	NUMBER OF BRANCHES
//	FROM->TO:COUNT
//	// build_id: 0xHEX
//	// PATH
func AutoFDO() plugins.Plugin {
	return plugins.Plugin{
		Name: "autofdo-text",
		Doc:  "ranges, addresses and branches, as from simpleperf inject for create_llvm_prof --profiler=text",
		Options: []plugins.Option{{
			Name: originOption, Kind: plugins.Text, Default: anyOrigin, Choices: []string{anyOrigin, fileOrigin, loadOrigin},
			Doc: "what offsets count from: the start of the file, or the first loaded address; by default the one that fits the binary",
		}},
		Detect: detectAutoFDO,
		Read:   plugins.ReadEach(readAutoFDO),
	}
}

// threeLists matches the outline of a file that has the list of addresses, or simpleperf's heading.
var threeLists = textio.Pattern(`^(/(Nr|0[N0])|/?(Nr|0)(Na|0Nb|00(/|Nr|$)))`)

// outline gives the start of a text a letter for each run of like lines: N or 0 for the length of a list,
// r, a or b for its entries, / for simpleperf's comments, and ? for anything else.
func outline(text io.Reader) []byte {
	const enough = 7
	var letters []byte
	for lines := textio.NewScanner(text); len(letters) < enough && lines.Scan(); {
		letter := letterOf(bytes.TrimSpace(lines.Line()))
		if last := len(letters) - 1; letter != '#' && (last < 0 || letter != letters[last] || strings.IndexByte("N0?", letter) >= 0) {
			letters = append(letters, letter)
		}
	}
	return letters
}

func letterOf(line []byte) byte {
	ends, _, isEntry := bytes.Cut(line, []byte(":"))
	switch {
	case bytes.HasPrefix(line, []byte("#")):
		return '#'
	case isComment(line):
		return '/'
	case !isEntry:
		if n, ok := parseCount(line); ok {
			return "0N"[min(n, 1)]
		}
		return '?'
	case bytes.Contains(ends, []byte(branchSign)):
		return 'b'
	case bytes.Contains(ends, []byte(rangeSign)):
		return 'r'
	}
	if _, ok := parseEntry(line, ""); ok {
		return 'a'
	}
	return '?'
}

func isComment(line []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(line), []byte("//")) }

func detectAutoFDO(head []byte) bool { return threeLists().Match(outline(bytes.NewReader(head))) }

// block is the counts of one binary. They wait for its name, which comes after them.
type block struct {
	id                          symbolmap.BinaryID
	ranges, addresses, branches []entry
}

func readAutoFDO(ctx context.Context, env *plugins.Env, _ plugins.Input, input io.Reader) (*symbolmap.Map, error) {
	r := reader{Scanner: textio.NewScanner(input)}
	var blocks []*block
	for r.next() && ctx.Err() == nil {
		if !isComment(r.Line()) {
			b, err := r.readBlock()
			if err != nil {
				return nil, err
			}
			blocks = append(blocks, b)
		} else if len(blocks) > 0 {
			if err := r.readComment(&blocks[len(blocks)-1].id); err != nil {
				return nil, err
			}
		}
	}
	if err := errors.Join(r.Err(), context.Cause(ctx)); err != nil {
		return nil, err
	}
	m, event := &symbolmap.Map{}, symbolmap.Event{Name: "(not named)", Counted: true}
	origins := originChooser{env: env, chosen: map[symbolmap.BinaryID]placement{}}
	for _, b := range blocks {
		if len(b.ranges)+len(b.addresses)+len(b.branches) == 0 {
			continue
		}
		place, err := origins.choose(ctx, b)
		if err != nil {
			return nil, err
		}
		b.addTo(env, &m.Addresses, place)
		event.Branches = event.Branches || len(b.ranges)+len(b.branches) > 0
		for _, e := range b.addresses {
			event.Samples = symbolmap.Add(event.Samples, e.count)
		}
	}
	if m.Parts() != 0 {
		m.Addresses.AddEvent(event)
	}
	return m, nil
}

func (r *reader) readBlock() (*block, error) {
	b := &block{}
	for i, list := range []struct {
		name, sign string
		entries    *[]entry
	}{{"ranges", rangeSign, &b.ranges}, {"addresses", "", &b.addresses}, {"branches", branchSign, &b.branches}} {
		if i > 0 && !r.next() {
			return nil, r.cutShort("the number of " + list.name + " is missing")
		}
		if err := r.readList(list.name, list.sign, func(e entry) { *list.entries = append(*list.entries, e) }); err != nil {
			return nil, err
		}
	}
	return b, nil
}

var buildIDPattern = textio.Pattern(`^([0-9a-f]{2})*$`)

// readComment takes the build id and the path. Other comments are not paths as a device has them.
func (r *reader) readComment(id *symbolmap.BinaryID) error {
	text := strings.TrimSpace(strings.TrimSpace(string(r.Line()))[len("//"):])
	digits, isID := strings.CutPrefix(strings.ToLower(text), "build_id:")
	digits = strings.TrimPrefix(strings.TrimSpace(digits), "0x")
	switch {
	case isID && !buildIDPattern().MatchString(digits):
		return r.Errorf("%s is no build id; run simpleperf inject again", textio.Excerpt(digits))
	case isID && strings.Trim(digits, "0") != "":
		id.BuildID = digits
	case isID || id.Path != "":
	case strings.HasPrefix(text, "/") && !strings.HasPrefix(text, "///") || strings.HasPrefix(text, "[") || strings.HasPrefix(text, "./"):
		if id.Path = text; strings.Contains(text, "// ") || textio.Printable(text) != text {
			return r.Errorf("%s is no path; end each file with a line end before joining it to another", textio.Excerpt(text))
		}
	}
	return nil
}

func (b *block) addTo(env *plugins.Env, addresses *symbolmap.Addresses, place placement) {
	id := b.id
	id.Origin = place.origin
	binary := addresses.Binary(id)
	var backwards, outward uint64
	for _, e := range b.ranges {
		if first, last := place.base+e.from, place.base+e.to; first > last {
			backwards = symbolmap.Add(backwards, e.count)
		} else {
			binary.AddRange(symbolmap.Range{First: first, Last: last}, e.count)
		}
	}
	for _, e := range b.addresses {
		binary.AddHit(place.base+e.from, e.count)
	}
	for _, e := range b.branches {
		branch := symbolmap.Branch{From: place.base + e.from, To: place.base + e.to}
		if e.from == 0 {
			branch.From = symbolmap.External
		}
		if e.to == 0 {
			outward = symbolmap.Add(outward, e.count)
		} else {
			binary.AddBranch(branch, e.count)
		}
	}
	env.Tally("ranges", "dropped: backwards", backwards)
	env.Tally("branches", "in other binaries", outward)
}
