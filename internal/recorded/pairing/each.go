package pairing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// Subject is a build that is to get a profile of its own.
type Subject struct {
	*Binary
	// Files are what to give as --binary to convert it alone.
	Files []string
	// Err says why it can have none, such as that a given file has no samples.
	Err error
	// Warnings concern this build alone.
	Warnings []plugins.Message
}

// MayHave reports whether a run that is given only the subject's files may pair a mapping with them.
func (s *Subject) MayHave(m *Mapping) bool {
	return m.Binary == s.Binary || m.unnamed() || (m.ID.BuildID == "" || s.BuildID == "") &&
		slices.ContainsFunc(s.Files, func(path string) bool { return objfile.SameName(path, m.ID.Path) })
}

// Each lists the given builds, or with none given all that are found and have samples, the heaviest first.
// Trouble with one file is no error here: it stays with its subject or its mapping.
func Each(ctx context.Context, env *plugins.Env, mappings []*Mapping) (*Result, []*Subject, error) {
	given, err := describeGiven(env)
	if err != nil {
		return nil, nil, err
	}
	lenient := *env
	lenient.Locate = func(ctx context.Context, query plugins.BinaryQuery) (plugins.Binary, error) {
		found, err := env.FindBinary(ctx, query)
		if err == nil {
			_, err = newBinary(found, nil)
		}
		if err != nil && ctx.Err() == nil && !errors.Is(err, plugins.ErrNoBinary) {
			err = fmt.Errorf("%w: %w", plugins.ErrNoBinary, err)
		}
		return found, err
	}
	// Answers are remembered, so asking ahead lets downloads run side by side.
	const lookUps = 8
	_ = parallel.For(ctx, lookUps, len(mappings), func(_, i int) error {
		if m := mappings[i]; m.wantedWith(given) {
			_, _ = env.FindBinary(ctx, m.query())
		}
		return nil
	})
	r, err := find(ctx, &lenient, given, mappings, func(m *Mapping) bool { return m.wantedWith(given) })
	if err != nil {
		return nil, nil, err
	}
	var subjects []*Subject
	for _, b := range r.Binaries {
		s := &Subject{Binary: b}
		explain := &plugins.Env{Report: func(m plugins.Message) { s.Warnings = append(s.Warnings, m) }}
		for _, f := range given {
			if b.includes(f) {
				s.Files = append(s.Files, f.path)
				_ = r.explainUnpaired(explain, f, true) // what keeps another mapping unpaired is told with that
			}
		}
		if s.Files == nil {
			s.Files = slices.Compact([]string{b.Path, b.DebugPath})
		}
		if b.ofTheSystem() {
			s.Err = ErrOfTheSystem
		}
		subjects = append(subjects, s)
	}
	for _, f := range given {
		if !slices.ContainsFunc(subjects, func(s *Subject) bool { return s.includes(f) }) {
			b := &Binary{Binary: plugins.Binary{Path: f.path}, BuildID: f.buildID, Given: true}
			subjects = append(subjects, &Subject{Binary: b, Files: []string{f.path}, Err: r.whyUnused(f)})
		}
	}
	return r, subjects, nil
}

// ErrOfTheSystem is why a distribution's file gets no profile, though its debug package may be installed.
var ErrOfTheSystem = errors.New("it comes with the system; give it with --binary to get its profile")

func (b *Binary) ofTheSystem() bool {
	ranIn := func(directory string) bool { return strings.HasPrefix(b.Mappings[0].ID.Path, directory) }
	return b.InPlace && !b.Given && (!b.HasDWARF || b.DebugPath != b.Path) &&
		slices.ContainsFunc([]string{"/usr/", "/lib/", "/lib64/", "/bin/", "/sbin/"}, ranIn) && !ranIn("/usr/local/")
}

func (r *Result) whyUnused(f file) error {
	if err := r.explainUnpaired(&plugins.Env{}, f, false); err != nil {
		return err
	}
	for _, m := range r.Mappings {
		if m.Missing != nil && m.ID.BuildID == "" && objfile.SameName(f.path, m.ID.Path) {
			return m.Missing
		}
	}
	return fmt.Errorf("no sample is in %s; check that it is the build that ran, or leave it out", textio.Printable(f.path))
}
