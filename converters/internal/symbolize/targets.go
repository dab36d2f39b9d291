package symbolize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// target is a binary at hand, with all that was recorded of it under any name.
type target struct {
	plugins.Binary
	recorded []*symbolmap.Binary
}

// chooser pairs the binaries of a recording with files.
type chooser struct {
	env *plugins.Env
	// sampled has the binaries with counts, heaviest first.
	sampled []*symbolmap.Binary
	weights map[*symbolmap.Binary]uint64
	total   uint64
	targets []*target
}

func chooseTargets(ctx context.Context, env *plugins.Env, recording *symbolmap.Addresses) ([]*target, error) {
	c := chooser{env: env, weights: map[*symbolmap.Binary]uint64{}}
	for b := range recording.Binaries() {
		if hits, ranges, branches := b.Totals(); hits|ranges|branches != 0 {
			c.weights[b] = symbolmap.Add(hits, ranges)
			c.sampled, c.total = append(c.sampled, b), symbolmap.Add(c.total, c.weights[b])
		}
	}
	if len(c.sampled) == 0 {
		return nil, errors.New("it holds no samples in any binary; record a longer run, or sample more often with perf record -F or -c")
	}
	slices.SortStableFunc(c.sampled, func(a, b *symbolmap.Binary) int { return cmp.Compare(c.weights[b], c.weights[a]) })
	choose := c.chooseGiven
	if len(env.Binaries) == 0 {
		choose = c.chooseFound
	}
	if err := choose(ctx); err != nil {
		return nil, err
	}
	for _, t := range c.targets {
		if id := t.recorded[0].ID(); id.BuildID == "" && id.Path != "" {
			env.Notef("the recording has no build id for %s, so %s is paired with it by name", id.Path, t.Path)
		}
	}
	return c.targets, nil
}

// find adds a recorded binary to the targets. If there is no file for it, missing says where it was sought.
func (c *chooser) find(ctx context.Context, b *symbolmap.Binary) (missing, err error) {
	found, err := c.env.FindBinary(ctx, plugins.BinaryQuery{BuildID: b.ID().BuildID, Path: b.ID().Path, NeedsCode: true})
	if errors.Is(err, plugins.ErrNoBinary) {
		return err, nil
	}
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(c.targets, func(t *target) bool { return t.Path == found.Path })
	if i < 0 {
		i, c.targets = len(c.targets), append(c.targets, &target{Binary: found})
	}
	c.targets[i].recorded = append(c.targets[i].recorded, b)
	return nil, nil
}

// facts is what choosing needs to know about a file.
type facts struct {
	path, buildID  string
	program, dwarf bool
}

func factsOf(path string) (facts, error) {
	f, err := objfile.Open(path)
	if err != nil {
		return facts{}, err
	}
	defer f.Close()
	return facts{path, f.BuildID, f.Program, f.HasDWARF()}, nil
}

func (f facts) hasIDOf(b *symbolmap.Binary) bool {
	return f.buildID != "" && objfile.SameBuildID(f.buildID, b.ID().BuildID)
}

func (f facts) hasNameOf(b *symbolmap.Binary) bool {
	name := filepath.Base(f.path)
	return name == path.Base(b.ID().Path) || b.ID().Path == "[kernel.kallsyms]" && strings.HasPrefix(name, "vmlinux")
}

// chooseGiven takes only what the user gave, so debug folders and servers do not bring in the system's libraries.
func (c *chooser) chooseGiven(ctx context.Context) error {
	var given []facts
	for _, path := range c.env.Binaries {
		f, err := factsOf(path)
		if err != nil {
			return err
		}
		given = append(given, f)
	}
	unpaired := map[*symbolmap.Binary]error{}
	for _, b := range c.sampled {
		unpaired[b] = nil
		if b.ID().BuildID == "" || slices.ContainsFunc(given, func(f facts) bool { return f.hasIDOf(b) }) {
			missing, err := c.find(ctx, b)
			if err != nil {
				return err
			}
			if unpaired[b] = missing; missing == nil {
				delete(unpaired, b)
			}
		}
	}
	var unused []string
	for _, f := range given {
		used := slices.ContainsFunc(c.targets, func(t *target) bool {
			return t.Path == f.path || t.DebugPath == f.path || slices.ContainsFunc(t.recorded, f.hasIDOf)
		})
		if err := c.explainUnpaired(f, used, unpaired); err != nil {
			return err
		}
		if !used {
			unused = append(unused, f.path)
		}
	}
	if len(c.targets) == 0 {
		return fmt.Errorf("no sample is in %s; give --binary one of the binaries that were sampled:%s", textio.Some(unused), c.listSampled())
	}
	c.env.Warnf("unused-binary", uint64(len(unused)), "no sample is in %s; check that it is the build that ran", textio.Some(unused))
	return nil
}

// explainUnpaired refuses a file that has the name of a recorded binary but is another build.
func (c *chooser) explainUnpaired(f facts, used bool, unpaired map[*symbolmap.Binary]error) error {
	for _, b := range c.sampled {
		missing, isUnpaired := unpaired[b]
		switch id := b.ID(); {
		case !isUnpaired:
		case id.BuildID == "" && id.Path == "":
			return errors.New("it does not name its binary; give exactly one with --binary")
		case f.hasIDOf(b):
			return missing
		case id.BuildID == "" || !f.hasNameOf(b):
		case used:
			c.env.Warnf("other-build", 1, "%s of the recording is in another build of %s (build id %s) and is left out; give that with --binary too",
				textio.Percent(c.weights[b], c.total), id.Path, id.BuildID)
		default:
			return fmt.Errorf("%s is another build than the recorded %s: its build id is %s, not %s; give the binary that was recorded, or record again",
				f.path, id.Path, cmp.Or(f.buildID, "missing"), id.BuildID)
		}
	}
	return nil
}

// chooseFound takes what debug folders and servers hold, and the recorded program if it is in place and the only one.
func (c *chooser) chooseFound(ctx context.Context) error {
	var firstMissing error
	for _, b := range c.sampled {
		missing, err := c.find(ctx, b)
		if err != nil {
			return err
		}
		if b == c.sampled[0] {
			firstMissing = missing
		}
	}
	var chosen, programs, stripped []*target
	for _, t := range c.targets {
		code, codeErr := factsOf(t.Path)
		debug, debugErr := factsOf(t.DebugPath)
		switch err := cmp.Or(codeErr, debugErr); {
		case err != nil:
			return err
		case !t.InPlace:
			chosen = append(chosen, t)
		case code.program && debug.dwarf:
			programs = append(programs, t)
		case code.program:
			stripped = append(stripped, t)
		}
	}
	if len(chosen)+len(programs) == 0 && len(stripped) == 1 {
		programs = stripped // it may have probes, and else gets the right advice
	}
	switch {
	case len(programs) > 1:
		return fmt.Errorf("it holds several programs; choose with --binary among:%s", c.listSampled())
	case len(programs) == 1 && c.outweighed(programs[0]):
		programs = nil
	case len(programs) == 1:
		c.env.Notef("using the recorded program %s; to add its libraries, give each with --binary", programs[0].Path)
	}
	if c.targets = append(chosen, programs...); len(c.targets) > 0 {
		return nil
	}
	if firstMissing != nil && c.sampled[0].ID().Path != "" {
		return fmt.Errorf("%w\n  The binaries that were sampled are:%s", firstMissing, c.listSampled())
	}
	return fmt.Errorf("it is not clear which binary to make a profile for; give it with --binary:%s", c.listSampled())
}

// outweighed reports whether a file that may be a program, and is not at hand, has more samples than t.
// Then t is more likely a shell or a wrapper than what the user wants.
func (c *chooser) outweighed(t *target) bool {
	for _, b := range c.sampled {
		if slices.Contains(t.recorded, b) {
			break
		}
		name := path.Base(b.ID().Path)
		isLibrary := strings.Contains(name, ".so") || strings.Contains(name, ".ko") || !strings.HasPrefix(b.ID().Path, "/") || strings.HasPrefix(b.ID().Path, "//")
		if !isLibrary && !slices.ContainsFunc(c.targets, func(found *target) bool { return !found.InPlace && slices.Contains(found.recorded, b) }) {
			return true
		}
	}
	return false
}

func (c *chooser) listSampled() string {
	const limit = 8
	var list strings.Builder
	for _, b := range c.sampled[:min(len(c.sampled), limit)] {
		fmt.Fprintf(&list, "\n  %6s  %s, build id %s", textio.Percent(c.weights[b], c.total),
			textio.Printable(cmp.Or(b.ID().Path, "(not named)")), cmp.Or(b.ID().BuildID, "not recorded"))
	}
	if len(c.sampled) > limit {
		fmt.Fprintf(&list, "\n  and %d more, which profconv show lists", len(c.sampled)-limit)
	}
	return list.String()
}
