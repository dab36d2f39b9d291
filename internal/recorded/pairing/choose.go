package pairing

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// checkGiven fails if a given file is another build of what was recorded, or if none is used.
func (r *Result) checkGiven(env *plugins.Env, given []file) error {
	var unused []string
	for _, f := range given {
		used := slices.ContainsFunc(r.Binaries, func(b *Binary) bool { return b.includes(f) })
		if err := r.explainUnpaired(env, f, used); err != nil {
			return err
		}
		if !used {
			unused = append(unused, f.path)
		}
	}
	if len(unused) < len(given) {
		env.Warnf("unused-binary", uint64(len(unused)), "no sample is in %s; check that it is the build that ran", textio.Some(unused))
		return nil
	}
	for _, m := range r.Mappings {
		// The name fits, so it is a tie, or a debug file without its code.
		if m.Missing != nil && m.sampled() && slices.ContainsFunc(given, func(f file) bool { return objfile.SameName(f.path, m.ID.Path) }) {
			return m.Missing
		}
	}
	return fmt.Errorf("no sample is in %s; give --binary one of the binaries that were sampled:%s", textio.Some(unused), r.ListSampled())
}

// explainUnpaired refuses a file that has the name of a recorded binary but is another build.
func (r *Result) explainUnpaired(env *plugins.Env, f file, used bool) error {
	for _, m := range r.Mappings {
		switch id := m.ID; {
		case m.Binary != nil || !m.sampled():
		case m.unnamed():
			return errors.New("the recording does not name its binary; give exactly one with --binary")
		case m.hasIDOf(f):
			return m.Missing
		case !objfile.SameName(f.path, id.Path):
		case errors.Is(m.Missing, errNamesake):
			env.Warnf("other-build", 1, "%s of the recording is in %s, which only has the name of %s, and is left out; give that with --binary too",
				textio.Percent(m.Weight, r.Weight), id.Path, f.path)
		case id.BuildID == "":
		case used:
			env.Warnf("other-build", 1, "%s of the recording is in another build of %s (build id %s) and is left out; give that with --binary too",
				textio.Percent(m.Weight, r.Weight), id.Path, id.BuildID)
		case f.buildID != "":
			return fmt.Errorf("%s is another build than the recorded %s: its build id is %s, not %s; give the binary that was recorded, or record again",
				f.path, id.Path, f.buildID, id.BuildID)
		}
	}
	return nil
}

// checkNamed fails for samples that no later search could place either.
func (r *Result) checkNamed() error {
	for _, m := range r.Mappings {
		if m.Binary == nil && m.sampled() && m.unnamed() {
			return fmt.Errorf("the recording does not name its binary: %w", m.Missing)
		}
	}
	return nil
}

// chooseAmongFound keeps what debug directories and servers hold, and the recorded program if it is in place and the only one.
func (r *Result) chooseAmongFound(env *plugins.Env) error {
	var chosen, programs, stripped []*Binary
	for _, b := range r.Binaries {
		switch {
		case !b.InPlace:
			chosen = append(chosen, b)
		case b.Program && b.HasDWARF:
			programs = append(programs, b)
		case b.Program:
			stripped = append(stripped, b)
		}
	}
	if len(chosen)+len(programs) == 0 && len(stripped) == 1 {
		programs = stripped // it may have probes, and else gets the right advice
	}
	switch {
	case len(programs) > 1:
		return fmt.Errorf("it holds several programs; choose with --binary among:%s", r.ListSampled())
	case len(programs) == 1 && !r.outweighed(programs[0]):
		env.Notef("using the recorded program %s; to add its libraries, give each with --binary", programs[0].Path)
		chosen = append(chosen, programs[0])
	}
	for _, b := range r.Binaries {
		if !slices.Contains(chosen, b) {
			r.Unpair(b, nil)
		}
	}
	switch heaviest := r.Mappings[0]; {
	case len(chosen) > 0:
		return nil
	case heaviest.Missing != nil && heaviest.ID.Path != "":
		return fmt.Errorf("%w\n  The binaries that were sampled are:%s", heaviest.Missing, r.ListSampled())
	}
	return fmt.Errorf("it is not clear which binary to make a profile for; give it with --binary:%s", r.ListSampled())
}

// outweighed reports whether a file that may be a program, and is not at hand, has more samples than b.
// Then b is more likely a shell or a wrapper than what the user wants.
func (r *Result) outweighed(b *Binary) bool {
	for _, m := range r.Mappings {
		if m.Binary == b {
			break
		}
		if !m.isLibrary() && (m.Binary == nil || m.Binary.InPlace) {
			return true
		}
	}
	return false
}

// isLibrary judges by the path, and takes all for one that is no program's file.
func (m *Mapping) isLibrary() bool {
	name := path.Base(m.ID.Path)
	return strings.Contains(name, ".so") || strings.Contains(name, ".ko") || !strings.HasPrefix(m.ID.Path, "/") || objfile.IsPseudoPath(m.ID.Path)
}

// FirstMissing says why the heaviest file that is not at hand is not. It is nil if all are.
func (r *Result) FirstMissing() error {
	for _, m := range r.Mappings {
		if m.Missing != nil && !objfile.IsPseudoPath(m.ID.Path) {
			return m.Missing
		}
	}
	if len(r.Mappings) == 0 {
		return nil
	}
	return r.Mappings[0].Missing
}

// ListSampled returns an indented line for each of the heaviest mappings, to end an error with.
func (r *Result) ListSampled() string {
	const limit = 8
	sampled := slices.DeleteFunc(slices.Clone(r.Mappings), func(m *Mapping) bool { return !m.sampled() })
	var list strings.Builder
	for _, m := range sampled[:min(len(sampled), limit)] {
		fmt.Fprintf(&list, "\n  %6s  %s, build id %s", textio.Percent(m.Weight, r.Weight),
			textio.Printable(cmp.Or(m.ID.Path, "(not named)")), cmp.Or(m.ID.BuildID, "not recorded"))
	}
	if len(sampled) > limit {
		fmt.Fprintf(&list, "\n  and %d more, which profconv show lists", len(sampled)-limit)
	}
	return list.String()
}
