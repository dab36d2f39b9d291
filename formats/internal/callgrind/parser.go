package callgrind

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// parser reads one part after another. A line of costs is its positions, then the counts of its events.
type parser struct {
	lines *textio.Scanner
	run   run

	// positions is the number of positions. addressAt and countAt are the places of instr and Ir among their like, or -1.
	positions, addressAt, countAt int
	// address is that of the last line of costs, which others count from.
	address uint64
	// sum is that of the part. needsTotals says that callgrind itself wrote it, and has not ended it yet.
	sum                      uint64
	byCallgrind, needsTotals bool
	// inCommand says that the lines may still be those of the program's arguments.
	inCommand bool

	objects map[string]*object // by compressed name
	// resolvers has the compressed names of the dynamic linker's lazy resolvers.
	resolvers map[string]bool
	// callee is the object of the next call, if that is not the current one.
	current, callee *object
	callsResolver   bool
	// pending waits for the line with its source.
	pending *transfer
}

func newParser(lines *textio.Scanner) *parser {
	p := &parser{lines: lines, positions: 1, addressAt: -1, countAt: -1, objects: map[string]*object{}, resolvers: map[string]bool{}}
	p.current = p.run.object("")
	return p
}

func (p *parser) readLine(line []byte) error {
	if string(line) == mark {
		p.run.files++
	}
	if p.inCommand = p.inCommand && !startsWithAny(line, "part:", "desc:", "positions:", "events:"); p.inCommand || len(line) == 0 || line[0] == '#' {
		return nil
	}
	if first := line[0]; first-'0' <= 9 || first == '+' || first == '-' || first == '*' {
		return p.readCosts(line)
	}
	end := bytes.IndexAny(line, "=:")
	switch {
	case end < 0:
		return p.malformed()
	case line[end] == ':':
		return p.readHeader(string(line[:end]), string(bytes.TrimSpace(line[end+1:])))
	}
	value := bytes.TrimSpace(line[end+1:])
	switch key := string(line[:end]); key {
	case "fl", "fi", "fe", "cfi", "cfl", "jfi":
	case "ob":
		return p.readObject(value, &p.current)
	case "cob":
		return p.readObject(value, &p.callee)
	case "fn", "jfn", "frfn":
		p.isResolver(value)
	case "cfn":
		p.callsResolver = p.isResolver(value)
	case "calls", "jump", "jcnd":
		return p.readTransfer(key, value)
	case "rec", "bb", "ln": // of --mangle-names=no and --dump-bb=yes
	default:
		return p.malformed()
	}
	return nil
}

func startsWithAny(line []byte, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return bytes.HasPrefix(line, []byte(prefix)) })
}

func (p *parser) malformed() error {
	return p.lines.Errorf("cannot read %s; copy the file again, or run %s again", textio.Excerpt(p.lines.Line()), recipe)
}

func (p *parser) readHeader(key, value string) error {
	words := strings.Fields(value)
	switch key {
	case "version":
		if value != "1" && value != "0" {
			return p.lines.Errorf("version %s of the format is not supported; use a newer profconv", textio.Excerpt(value))
		}
	case "creator":
		p.byCallgrind = strings.HasPrefix(value, "callgrind-")
	case "cmd":
		p.inCommand = true
	case "positions":
		p.positions, p.addressAt = len(words), slices.Index(words, "instr")
	case "events":
		if err := p.checkEnded(); err != nil {
			return err
		}
		if p.countAt = slices.Index(words, "Ir"); p.countAt < 0 {
			return p.lines.Errorf("it does not count instructions, which is the event Ir; record with %s", recipe)
		}
		p.sum, p.needsTotals = 0, p.byCallgrind
	case "totals":
		total, ok := column([]byte(value), p.countAt)
		if !ok {
			return p.malformed()
		}
		if total != p.sum {
			return p.lines.Errorf("its total is %d, and its costs add up to %d; copy the file again, or run %s again", total, p.sum, recipe)
		}
		p.sum, p.needsTotals = 0, false
	case "pid", "part", "thread", "desc", "event", "summary":
	default:
		return p.malformed()
	}
	return nil
}

func (p *parser) checkEnded() error {
	if p.needsTotals || p.pending != nil {
		return errors.New("it is cut short, as a part lacks its totals; copy it again, or let the program run to its end")
	}
	return nil
}

func (p *parser) finish() error {
	if err := p.lines.Err(); err != nil {
		return err
	}
	if p.countAt < 0 {
		return errors.New("it has no line that names its events; copy it again, or record with " + recipe)
	}
	return p.checkEnded()
}

// cutName splits "(7) name" into its compressed name and its text. Either may be missing.
func cutName(value []byte) (compressed, text []byte) {
	if end := bytes.IndexByte(value, ')'); end > 1 && value[0] == '(' && value[1]-'0' <= 9 {
		return value[:end+1], bytes.TrimSpace(value[end+1:])
	}
	return nil, value
}

func (p *parser) readObject(value []byte, into **object) error {
	compressed, path := cutName(value)
	if len(path) > 0 || compressed == nil {
		p.objects[string(compressed)] = p.run.object(string(path))
	}
	if *into = p.objects[string(compressed)]; *into == nil {
		return p.lines.Errorf("the object %s has no name; give the whole file, as callgrind wrote it", textio.Excerpt(compressed))
	}
	return nil
}

func (p *parser) isResolver(value []byte) bool {
	switch compressed, name := cutName(value); {
	case len(name) == 0:
		return p.resolvers[string(compressed)]
	case bytes.HasPrefix(name, []byte("_dl_runtime_resolve")):
		p.resolvers[string(compressed)] = true
		return true
	default:
		delete(p.resolvers, string(compressed))
		return false
	}
}

func parseNumber(word []byte) (uint64, bool) {
	base := 10
	if len(word) > 2 && word[0] == '0' && word[1]|0x20 == 'x' {
		word, base = word[2:], 16
	}
	n, err := strconv.ParseUint(string(word), base, 64)
	return n, err == nil
}

// column returns one of the counts, of which the last may be left out if they are zero.
func column(counts []byte, index int) (n uint64, ok bool) {
	for i := 0; len(counts) > 0; i++ {
		var word []byte
		word, counts = textio.CutWord(counts)
		value, ok := parseNumber(word)
		if !ok {
			return 0, false
		}
		if i == index {
			n = value
		}
	}
	return n, true
}

// cutPositions returns the address among the positions that text starts with.
func (p *parser) cutPositions(text []byte) (address uint64, rest []byte, err error) {
	if p.addressAt < 0 || p.countAt < 0 {
		return 0, nil, errors.New("it has no addresses of instructions; record with " + recipe)
	}
	for i := range p.positions {
		var word []byte
		if word, text = textio.CutWord(text); len(word) == 0 {
			return 0, nil, p.malformed()
		}
		position, ok := p.address, len(word) == 1
		switch word[0] {
		case '*':
		case '+':
			position, ok = parseNumber(word[1:])
			position += p.address
		case '-':
			position, ok = parseNumber(word[1:])
			position = p.address - position
		default:
			position, ok = parseNumber(word)
		}
		if !ok {
			return 0, nil, p.malformed()
		}
		if i == p.addressAt {
			address = position
		}
	}
	return address, text, nil
}

func (p *parser) readCosts(line []byte) error {
	address, counts, err := p.cutPositions(line)
	if err != nil {
		return err
	}
	n, ok := column(counts, p.countAt)
	if !ok {
		return p.malformed()
	}
	if p.address = address; p.pending != nil {
		// The cost is that of the callee.
		p.pending.from = address
		p.current.addTransfer(*p.pending)
		p.pending = nil
		return nil
	}
	p.sum = symbolmap.Add(p.sum, n)
	p.current.addCost(address, n)
	return nil
}

// readTransfer takes a count and a target, which others do not count from.
func (p *parser) readTransfer(key string, value []byte) (err error) {
	count, rest := textio.CutWord(value)
	if key == "jcnd" {
		// callgrind writes TAKEN/EXECUTED, and its manual has EXECUTED TAKEN.
		var slashed bool
		if count, _, slashed = bytes.Cut(count, []byte("/")); !slashed {
			count, rest = textio.CutWord(rest)
		}
	}
	n, ok := parseNumber(count)
	if !ok || p.pending != nil {
		return p.malformed()
	}
	p.pending = &transfer{count: n, into: p.current}
	if key == "calls" {
		if p.pending.call, p.pending.resolves = true, p.callsResolver; p.callee != nil {
			p.pending.into = p.callee
		}
		p.callee, p.callsResolver = nil, false
	} else {
		p.run.hasJumps = true
	}
	p.pending.to, _, err = p.cutPositions(rest)
	return err
}
