package perfscript

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/profconv/profconv/formats/internal/perfcount"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const (
	// maxFrames is more than fit a record of perf.
	maxFrames = 1 << 13
	// unnamedEvent names the event of samples that are printed without one.
	unnamedEvent = "(not named)"
)

// parser gathers the lines of one sample at a time.
type parser struct {
	env    *plugins.Env
	lines  *textio.Scanner
	tasks  *tasks
	events []*perfcount.Event
	byName map[string]*perfcount.Event
	paths  map[string]string // saves a copy for each frame
	// periods says that samples weigh their periods.
	periods bool

	// These serve a selection. lacking is a field that it needs and the text has not.
	passed  perfcount.Passed
	started bool
	lacking string
	// assumed is the process of samples that name none, or zero.
	assumed int32

	pending
	sample perfcount.Sample
	// files has the dso of each frame, or empty text.
	files []string

	// headed says that lines start with fields such as the pid, so that a lone number is no count.
	headed                    bool
	hasBranches, offsetFrames bool

	anonymous, droppedStacks, unreadable uint64
	firstUnreadable                      error
	recorded                             recordingTime
}

// pending is what is known of the sample at hand, beside its addresses.
type pending struct {
	identity identity
	// count is that of llvm-profgen's aggregated form, if counted is set.
	count   uint64
	counted bool
	task    int32
	period  uint64
	name    []byte // of the event
	hasIP   bool
	// opened says that a heading has shown this to be a sample. doubt is the error of a line that may be one.
	opened bool
	doubt  error
	// loose says that the frames are indented by spaces. Unless branches follow, each is a sample of its own.
	loose bool
	// inlined says that the last frame will come again, for the function that it is inlined into.
	inlined bool
	// located says that the last line had an address, so that its srcline may follow.
	located bool
}

func newParser(env *plugins.Env, lines *textio.Scanner) *parser {
	tasks := newTasks()
	tasks.selection, _ = perfcount.NewSelection(env.Options) // the plugin's Check has seen them
	return &parser{
		env: env, lines: lines, tasks: tasks, periods: env.Options.Flag(perfcount.PeriodsOption),
		byName: map[string]*perfcount.Event{}, paths: map[string]string{}, assumed: int32(min(env.Options.Integer(assumeOption), math.MaxInt32)),
	}
}

func (p *parser) readLine(line []byte) error {
	if len(line) == 0 {
		return p.flush()
	}
	if textio.SkipBlanks(line)[0] == '#' {
		p.recorded.read(line)
		return nil
	}
	// Annotated scripts, which llvm-profgen takes, quote branches in such comments.
	if isListing(line) || bytes.HasPrefix(line, []byte("//")) {
		return nil
	}
	prefix, branches := cutBranches(line)
	if branches != nil {
		return p.readBranches(prefix, branches)
	}
	if line[0] == '\t' {
		if address, dso, ok := parseFrame(line); ok {
			return p.addFrame(address, dso, false)
		}
	}
	if prefix, kind, fields := cutRecord(line); len(kind) > 0 {
		return p.readRecord(prefix, kind, fields)
	} else if len(prefix) > 0 {
		p.unreadable++
		p.firstUnreadable = cmp.Or(p.firstUnreadable, p.lines.Errorf("%s", textio.Excerpt(line)))
		return p.flush()
	}
	return p.readHeading(line)
}

func (p *parser) readRecord(prefix, kind, fields []byte) error {
	if err := p.flush(); err != nil {
		return err
	}
	p.headed = p.headed || len(textio.SkipBlanks(prefix)) > 0
	if !p.tasks.read(string(kind), string(fields)) {
		return p.lines.Errorf("cannot read the PERF_RECORD_%s %s; run perf script again, and do not edit its output", kind, textio.Excerpt(fields))
	}
	return nil
}

func (p *parser) readBranches(prefix, branches []byte) error {
	h := parseHeading(prefix)
	// They end the call stack above them, unless the line is a whole sample.
	if p.continues(h, prefix) {
		if err := p.openLastLoose(); err != nil {
			return err
		}
	} else if h.words > 0 && (len(p.sample.Frames) == 0 || p.loose || h.words > 1 || !h.hasIP) {
		if err := p.flush(); err != nil {
			return err
		}
		p.open(h)
	}
	var broken []byte
	if p.sample.Branches, broken = parseBranches(p.sample.Branches, branches); broken != nil {
		return p.lines.Errorf("the branch %s is broken; the file may be cut short, so run perf script again", textio.Excerpt(broken))
	}
	p.opened, p.loose, p.hasBranches = true, false, true
	return p.flush()
}

// readHeading takes a line with no branches that starts a sample, or is all of one.
func (p *parser) readHeading(line []byte) error {
	h := parseHeading(line)
	if textio.IsBlank(line[0]) && p.continues(h, line) {
		p.located = false
		return p.openLastLoose()
	}
	if !h.padded && bytes.Contains(line, []byte("/-/-/")) {
		return p.lines.Errorf("its branches are printed as symbols; run perf script with brstack in the place of brstacksym")
	}
	if h.words == 1 && !h.hasTail && h.hasIP && textio.IsBlank(line[0]) && (h.padded || !p.headed) {
		return p.addFrame(h.ip, nil, true)
	}
	if err := p.flush(); err != nil {
		return err
	}
	if textio.IsDecimal(line) && !p.headed {
		count, err := strconv.ParseUint(string(line), 10, 64)
		if err != nil || p.counted {
			return p.lines.Errorf("%s is no count of the sample after it; indent addresses, as perf script does", textio.Excerpt(line))
		}
		p.count, p.counted = count, true
		return nil
	}
	if h.padded || h.timed || h.certain || h.event != nil && h.words > 1 && h.hasIP {
		p.open(h)
		return nil
	}
	// Too little to tell from a message of perf, until frames follow.
	h.hasIP = false
	p.open(h)
	p.opened, p.doubt = false, p.lines.Errorf("%s", textio.Excerpt(line))
	return nil
}

// openLastLoose takes a lone address for the sample that the next line goes on with, and not for a frame.
func (p *parser) openLastLoose() error {
	if !p.loose || len(p.sample.Frames) == 0 {
		return nil
	}
	ip, err := p.cutLastLoose()
	p.open(heading{ip: ip, hasIP: true, padded: true})
	return err
}

// cutLastLoose counts the lone addresses before the last.
func (p *parser) cutLastLoose() (last uint64, err error) {
	s := &p.sample
	n := len(s.Frames) - 1
	last, s.Frames, p.files = s.Frames[n], s.Frames[:n], p.files[:n]
	if n > 0 {
		err = p.flush()
	}
	p.loose, p.inlined = false, false
	return last, err
}

func (p *parser) open(h heading) {
	// A lone number before the branches is the pid where lines have one.
	if h.words == 1 && !h.padded && p.headed {
		h.hasIP = false
	}
	if h.words == 1 && h.hasIP {
		h.task = 0
	}
	if p.tasks.selection != nil {
		p.identity = identify(h)
	}
	p.opened, p.task, p.name, p.sample.IP, p.hasIP = true, h.task, append(p.name[:0], h.event...), h.ip, h.hasIP
	if p.located = h.hasIP; p.periods {
		p.period = h.period
	}
}

func (p *parser) addFrame(address uint64, dso []byte, loose bool) error {
	s := &p.sample
	if !loose && p.loose && len(s.Frames) > 0 {
		// A number just above a call stack is a field such as addr.
		if _, err := p.cutLastLoose(); err != nil {
			return err
		}
	}
	if loose && (p.hasIP || len(s.Frames) == maxFrames) || len(s.Frames) > 0 && loose != p.loose {
		if err := p.flush(); err != nil {
			return err
		}
	}
	if len(s.Frames) == maxFrames {
		return p.lines.Errorf("a call stack is deeper than the limit of %d frames; end each sample with a blank line", maxFrames)
	}
	if last := len(s.Frames) - 1; p.inlined && s.Frames[last] == address {
		s.Frames, p.files = s.Frames[:last], p.files[:last]
	}
	path, known := p.paths[string(dso)]
	if !known {
		path = string(dso)
		p.paths[path] = path
	}
	s.Frames, p.files = append(s.Frames, address), append(p.files, path)
	p.loose, p.inlined, p.located = loose, path == "inlined", true
	return nil
}

// flush counts the sample at hand, if there is one.
func (p *parser) flush() error {
	s := &p.sample
	if len(s.Frames) == 0 && !p.opened {
		if p.doubt != nil {
			p.unreadable++
			p.firstUnreadable = cmp.Or(p.firstUnreadable, p.doubt)
			p.pending = pending{count: p.count, counted: p.counted}
		}
		return nil
	}
	event, err := p.event()
	if err != nil {
		return err
	}
	var known bool
	if p.assumed != 0 && p.task == 0 && !p.identity.hasTask {
		p.identity.task, p.identity.hasTask = p.assumed, true
		if s.Space = p.tasks.unplaced; len(p.tasks.byPath) > 0 {
			s.Space = p.tasks.processes.At(0, p.assumed)
		}
	} else if s.Space, known = p.tasks.space(p.task); !known {
		p.anonymous++
	}
	if p.loose {
		addresses := s.Frames
		s.Frames = nil
		for _, s.IP = range addresses {
			p.add(event)
		}
		s.Frames = addresses
	} else if err = p.settleIP(); err == nil {
		p.add(event)
	}
	p.pending, p.files = pending{}, p.files[:0]
	s.IP, s.Frames, s.Branches = 0, s.Frames[:0], s.Branches[:0]
	return err
}

// settleIP takes the sampled instruction from the best source that the sample has.
func (p *parser) settleIP() error {
	s := &p.sample
	if len(s.Frames) > 0 {
		if err := p.placeFrames(); err != nil {
			return err
		}
	}
	switch {
	case len(s.Frames) > 0:
		s.IP = s.Frames[0]
	case !p.hasIP:
		s.IP = s.Branches.NewestTarget()
	}
	if !p.env.Options.Flag(perfcount.StacksOption) {
		s.Frames = s.Frames[:0]
	}
	return nil
}

func (p *parser) add(event *perfcount.Event) {
	n := uint64(1)
	if p.counted {
		n, p.counted = p.count, false
	}
	if p.tasks.selection != nil && !p.chosen(n) {
		return
	}
	event.Samples, p.sample.Period = symbolmap.Add(event.Samples, n), p.period
	event.Counters[0].Add(&p.sample, n)
}

func (p *parser) event() (*perfcount.Event, error) {
	e := p.byName[string(p.name)]
	if e == nil {
		if len(p.events) == perfcount.MaxEvents {
			return nil, p.lines.Errorf("it has more than the limit of %d events; give perf.data itself", perfcount.MaxEvents)
		}
		e = &perfcount.Event{Name: cmp.Or(string(p.name), unnamedEvent), Counters: []*perfcount.Counter{{}}}
		p.events, p.byName[string(p.name)] = append(p.events, e), e
	}
	return e, nil
}

func (p *parser) finish(ctx context.Context) (*symbolmap.Map, error) {
	if err := p.flush(); err != nil {
		return nil, err
	}
	switch {
	case p.counted:
		return nil, errors.New("it ends in a count with no sample after it; the file may be cut short, so make it again")
	case len(p.events) == 0 && p.unreadable > 0:
		return nil, fmt.Errorf("%w is no sample, nor is any other line; run perf script --show-mmap-events -F pid,ip,dso,brstack", p.firstUnreadable)
	case p.lacking != "":
		return nil, fmt.Errorf("its samples do not say what the options choose them by; add %s to the fields of perf script -F", p.lacking)
	}
	if s := p.tasks.selection; s != nil && !s.Report(p.env, &p.passed, p.kept()) {
		return &symbolmap.Map{}, nil
	}
	m, _, err := perfcount.Fill(ctx, p.env, &p.tasks.processes, p.events)
	if err != nil {
		return nil, err
	}
	p.warn()
	return m, nil
}

func (p *parser) kept() (samples uint64) {
	for _, e := range p.events {
		samples = symbolmap.Add(samples, e.Samples)
	}
	return samples
}

func (p *parser) warn() {
	samples := symbolmap.Add(p.kept(), p.passed.Total())
	perfcount.WarnOfLost(p.env, p.tasks.lost, samples)
	p.env.Warnf("unreadable-lines", p.unreadable, "lines that are neither samples nor records are left out, first %v", p.firstUnreadable)
	p.env.Warnf("offset-frames", p.droppedStacks, "call stacks are left out: %v", errOffsetFrames)
	if len(p.tasks.byPath) == 0 && samples > 0 {
		p.env.Warnf("no-mappings", 1, "the text has no mappings, so addresses are taken to be the linker's, which is wrong for a position-independent binary; run perf script with --show-mmap-events")
	}
	if p.anonymous > 0 {
		p.env.Warnf("no-process-ids", p.tasks.clashes, "different files are mapped at one address, and samples do not say which process they are of, so the newest mapping counts; add pid to the fields of perf script -F")
	}
}
