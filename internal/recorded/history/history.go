// Package history keeps what a run has learned beside the profile, for the views that tell how that came about.
// It travels in the context, and so reaches only the plugins of the same process.
package history

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Viewer is the writer for which a run keeps a history unasked.
const Viewer = "html"

// History is that of one run. The zero value knows nothing.
type History struct {
	Inputs []Input
	// Steps are those that followed symbolization.
	Steps           []Step
	Notes, Warnings []string
	Tallies         []Tally
	Details         map[string][]json.RawMessage
	// Recording is what was symbolized, or nil. Mixed says that other inputs had samples already.
	Recording *symbolmap.Addresses
	Mixed     bool

	lock sync.Mutex
	read []*Stacks
}

// Input is a file that was read.
type Input struct{ Name, Format string }

// Step is one that ran.
type Step struct {
	Name    string
	Options plugins.Values
}

// Tally is what became of the things of one unit.
type Tally struct {
	Unit     string
	Outcomes map[string]uint64
}

type key struct{}

// With returns a context in which a run fills h.
func With(ctx context.Context, h *History) context.Context { return context.WithValue(ctx, key{}, h) }

// From returns nil if no history is kept.
func From(ctx context.Context) *History {
	h, _ := ctx.Value(key{}).(*History)
	return h
}

// RefreshedFor returns the builds that the profile was carried to.
func (h *History) RefreshedFor() (paths []string) {
	for _, step := range slices.Backward(h.Steps) {
		if step.Name == "refresh" {
			paths = append(paths, step.Options["new"])
		}
	}
	return paths
}

// Binaries returns those that the recording was symbolized against.
func (h *History) Binaries(ctx context.Context, env *plugins.Env) (binaries []plugins.Binary, err error) {
	paired, err := pairing.Pair(ctx, Muted(env), h.Recording, pairing.Chosen)
	if err != nil {
		return nil, err
	}
	for _, b := range paired.Binaries {
		binaries = append(binaries, b.Binary)
	}
	return binaries, nil
}

// Muted returns an environment for a second look at what the run has already accounted for.
func Muted(env *plugins.Env) *plugins.Env {
	muted := *env
	muted.Report = nil
	return &muted
}

// Stacks are call stacks of source frames.
type Stacks struct {
	// Input is the file that a reader found them in, and Weight what they add to the totals of its profile.
	Input  string
	Weight uint64
	// Locations are inline stacks, and Samples refer to them. Both start with the innermost.
	Locations [][]frames.Frame
	Samples   []Sample
}

// Sample is the count of one call stack.
type Sample struct {
	Count uint64
	Stack []int
}

// Location is part of [frames.Sink].
func (s *Stacks) Location(m *frames.Mapping, _ uint64, inlined ...frames.Frame) int {
	if len(inlined) == 0 {
		inlined = []frames.Frame{{Function: frames.Function{Name: m.PlaceName()}}}
	}
	s.Locations = append(s.Locations, inlined)
	return len(s.Locations) - 1
}

// AddSample is part of [frames.Sink].
func (s *Stacks) AddSample(n uint64, stack []int) {
	s.Samples = append(s.Samples, Sample{n, slices.Clone(stack)})
}

// AddCall is part of [frames.Sink]. A profile has the calls itself.
func (*Stacks) AddCall(uint64, frames.Function, int) {}

// AddStacks serves a reader whose profile holds less than its input.
func (h *History) AddStacks(s *Stacks) {
	h.lock.Lock()
	defer h.lock.Unlock()
	h.read = append(h.read, s)
}

// ReadStacks returns what readers have added, in an order that does not depend on theirs.
func (h *History) ReadStacks() []*Stacks {
	slices.SortFunc(h.read, func(a, b *Stacks) int { return cmp.Or(cmp.Compare(a.Input, b.Input), cmp.Compare(a.Weight, b.Weight)) })
	return h.read
}

// CallStacks returns those of the inputs, if they have any. If they no longer describe the profile m, it says why instead.
func (h *History) CallStacks(ctx context.Context, env *plugins.Env, m *symbolmap.Map) (stacks []*Stacks, obstacle string, err error) {
	var read uint64
	for _, s := range h.ReadStacks() {
		read = symbolmap.Add(read, s.Weight)
	}
	switch recorded := h.Recording != nil && hasCallers(h.Recording); {
	case !recorded && len(h.read) == 0:
		return nil, "", nil
	case len(h.Steps) > 0:
		return nil, "steps apply to the profile and not to them", nil
	case recorded && h.Mixed || !recorded && read != m.Weight():
		return nil, "the inputs are of several kinds, or were scaled", nil
	case !recorded:
		return h.read, "", nil
	}
	recording, err := frames.Open(ctx, Muted(env), h.Recording)
	if err != nil {
		return nil, "", err
	}
	defer recording.Close()
	s := &Stacks{}
	return []*Stacks{s}, "", recording.Emit(ctx, s)
}

func hasCallers(recording *symbolmap.Addresses) bool {
	for stack := range recording.Stacks() {
		if len(stack.Frames) > 1 {
			return true
		}
	}
	return false
}
