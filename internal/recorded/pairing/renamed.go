package pairing

import (
	"context"
	"errors"
	"slices"

	"github.com/profconv/profconv/plugins"
)

const renamedOption = "renamed"

// RenamedOption is for a plugin that can take the user's word for the binary's name, as llvm-profgen does.
func RenamedOption() plugins.Option {
	return plugins.Option{Name: renamedOption, Doc: "take the one binary for a program that was recorded under another name and without a build id, if its addresses fit"}
}

// Only returns the one binary of --binary, with no mappings.
func Only(ctx context.Context, env *plugins.Env) (*Binary, error) {
	given, err := describeGiven(env)
	if err != nil {
		return nil, err
	}
	found, err := env.FindBinary(ctx, plugins.BinaryQuery{NeedsCode: true})
	if errors.Is(err, plugins.ErrNoBinary) {
		return nil, errors.New("the input does not name its binary; give exactly one with --binary")
	} else if err != nil {
		return nil, err
	}
	return newBinary(found, given)
}

// guessRenamed pairs the only binary with the heaviest program of the recording, if no build id can say more.
func (r *Result) guessRenamed(ctx context.Context, env *plugins.Env) {
	i := slices.IndexFunc(r.Mappings, func(m *Mapping) bool { return m.sampled() && !m.isLibrary() })
	if i < 0 || r.Mappings[i].ID.BuildID != "" {
		return
	}
	// Where this fails, the error about the names stands.
	if b, err := Only(ctx, env); err == nil && b.Program {
		m := r.Mappings[i]
		m.Binary, m.Missing, m.byName = b, nil, true
		b.Mappings, b.renamed, r.Binaries = []*Mapping{m}, true, []*Binary{b}
		env.Warnf("paired-by-guess", 1, "nothing that was recorded has the name of %s, so it is taken for %s; check that it is the build that ran", b.Path, m.ID.Path)
	}
}
