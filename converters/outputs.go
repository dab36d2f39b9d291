package converters

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/output"
	"github.com/profconv/profconv/internal/stage"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// outputs adds to the rule of package output what only a job knows. No output replaces a recording that is an input,
// or another output. Only the main output may replace any other input, so that a profile can grow in place.
type outputs struct {
	lock   sync.Mutex
	places []*place
	// kept are the files that options and the job name for reading.
	kept      []string
	mayReport bool
	open      []*sink
	// made are the directories that the run has made, the outer ones first.
	made []string
}

// place is where an output goes.
type place struct {
	path string
	// noun is what messages call the output.
	noun string
	// old is the regular file that is there now, or nil.
	old fs.FileInfo
	// inDirectory says that the old file lies in a directory of inputs, and was passed over.
	inDirectory bool
}

const (
	mainOutput    = "the output"
	reportOutput  = "--report"
	furtherOutput = "the further output"
)

func (o *outputs) add(path, noun string) *place {
	p := &place{path: path, noun: noun}
	if info, err := os.Stat(path); path != "-" && err == nil && info.Mode().IsRegular() {
		p.old = info
	}
	o.places = append(o.places, p)
	return p
}

func (p *place) holds(path string) bool {
	if p.old == nil {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && os.SameFile(info, p.old)
}

// passesOver reports whether a file in a directory of inputs is an output, or what is left of one. Its info may be nil.
func (o *outputs) passesOver(path string, info fs.FileInfo) (found bool) {
	for _, p := range o.places {
		if p.old != nil && info != nil && os.SameFile(info, p.old) {
			p.inDirectory, found = true, true
		}
		found = found || fileio.IsUnfinished(path, p.path)
	}
	return found
}

func (o *outputs) discard() {
	for _, s := range o.open {
		if s.pending != nil {
			s.pending.Discard()
		}
	}
	for _, path := range slices.Backward(o.made) {
		_ = os.Remove(path) // one with an output in it stays
	}
}

func (o *outputs) makeDirectory(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil
	}
	if outer := filepath.Dir(path); outer != path {
		if err := o.makeDirectory(outer); err != nil {
			return err
		}
	}
	if err := os.Mkdir(path, 0o777); err != nil {
		return fmt.Errorf("cannot make the directory %s: %w", path, fileio.Cause(err))
	}
	o.made = append(o.made, path)
	return nil
}

// planFiles lists the inputs, and checks the place of every output that is known before they are read.
func (r *run) planFiles() (missing error) {
	if r.isStage(stage.Map) {
		return r.takeInputs()
	}
	o := &r.outputs
	o.kept = slices.Clone(r.Keep)
	if r.Report != "" {
		o.add(r.Report, reportOutput)
	}
	if r.Output != "" && r.OutputEach == "" {
		o.add(r.Output, mainOutput)
	}
	for _, c := range append([]*choice{r.reader, r.writer}, r.steps...) {
		for _, path := range c.files(plugins.WritesFile) {
			if r.OutputEach == "" || c == r.reader {
				o.add(path, furtherOutput)
			}
		}
		for _, path := range c.files(plugins.ReadsFile) {
			o.kept = append(o.kept, path)
			if _, err := os.Stat(path); err != nil && missing == nil {
				missing = fmt.Errorf("%s: %s: %w", c.Name, path, fileio.Cause(err))
			}
		}
	}
	if r.OutputEach != "" {
		missing = cmp.Or(missing, output.Failed(r.OutputEach, o.makeDirectory(pattern(r.OutputEach).directory())))
	}
	missing = cmp.Or(missing, r.expandInputs())
	for _, p := range o.places {
		if err := r.checkPlace(p); err != nil {
			return err
		}
		o.mayReport = o.mayReport || p.noun == reportOutput
	}
	return missing
}

func (r *run) checkPlace(p *place) error { return output.Check(p.noun, p.path, r.occupant(p)) }

// occupant says what an output would destroy, if anything.
func (r *run) occupant(p *place) string {
	for _, other := range r.outputs.places {
		if other != p && fileio.SamePlace(other.path, p.path) {
			return "also " + other.noun
		}
	}
	switch {
	case p.noun != mainOutput && slices.ContainsFunc(r.files, func(f Input) bool { return r.isInput(p, f.Path) }):
		return "also an input"
	case p.old == nil:
		return ""
	}
	if what := (output.Reads{Binaries: r.Binaries, Others: r.outputs.kept}).Occupant(p.path); what != "" {
		return what
	}
	switch {
	case slices.ContainsFunc(r.filesOfOneInput(filepath.Dir(p.path)), p.holds):
		return "part of a recording"
	case !p.inDirectory:
		return ""
	}
	// In a directory of inputs, only what an earlier run may have written gives way.
	_, head, err := r.peek(context.Background(), Input{Path: p.path}, make([]byte, plugins.HeadSize))
	if err != nil || len(head) == 0 {
		return ""
	}
	if format := r.catalog.atHand(detects(head)); format != nil && (format.Write == nil || p.noun == reportOutput) {
		return "also an input (" + format.Name + ") in a directory that is read"
	}
	return ""
}

func (r *run) isInput(p *place, path string) bool {
	if path != "-" {
		return p.holds(path) || filepath.Clean(path) == filepath.Clean(p.path)
	}
	stdin, isFile := r.Stdin.(*os.File)
	if !isFile || p.old == nil {
		return false
	}
	info, err := stdin.Stat()
	return err == nil && os.SameFile(info, p.old)
}

// checkRecordingsStay keeps a slip in -o from replacing an input that no writer can give back.
// Raw counters are the exception, as llvm-profdata lets their merge replace them.
func (r *run) checkRecordingsStay(sources []source, groups []*group) error {
	i := slices.IndexFunc(r.outputs.places, func(p *place) bool { return p.noun == mainOutput && p.old != nil })
	if i < 0 {
		return nil
	}
	for _, s := range sources {
		if s.reader.Write != nil || !r.isInput(r.outputs.places[i], r.files[s.index].Path) {
			continue
		}
		if !slices.ContainsFunc(groups, func(g *group) bool {
			return g.Map.Parts()&symbolmap.AddressesPart == 0 && slices.ContainsFunc(g.Members, func(m member) bool { return m.Index == s.index })
		}) {
			return plugins.Usagef("the output %s is also a recording that is read; write elsewhere", r.Output)
		}
	}
	return nil
}

// createFurther serves [plugins.Env.CreateOutput].
func (r *run) createFurther(path, stage string) (io.Writer, error) {
	o := &r.outputs
	o.lock.Lock()
	defer o.lock.Unlock()
	planned := slices.ContainsFunc(o.places, func(p *place) bool { return p.noun == furtherOutput && p.path == path })
	if !planned || slices.ContainsFunc(o.open, func(s *sink) bool { return s.path == path }) {
		if err := r.checkPlace(o.add(path, furtherOutput)); err != nil {
			return nil, err
		}
	}
	s, err := r.create(path)
	if err != nil {
		return nil, err
	}
	s.format = stage[strings.LastIndexByte(stage, ' ')+1:]
	return s.buffer, nil
}
