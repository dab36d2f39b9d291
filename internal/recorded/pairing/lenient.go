package pairing

import (
	"context"
	"errors"
	"slices"

	"github.com/profconv/profconv/plugins"
)

const fitOption = "fit"

// FitOption is for a plugin that can take the user's word for the binary, as llvm-profgen does.
func FitOption() plugins.Option {
	return plugins.Option{
		Name: fitOption, Kind: plugins.Text, Default: "strict", Choices: []string{"strict", "lenient", "none"},
		Doc: "lenient only warns of a binary that most addresses do not fit, and takes a program under another name; none also counts ranges that cannot have run",
	}
}

// TrustsRanges reports whether ranges are to count as they are given.
func TrustsRanges(env *plugins.Env) bool { return env.Options[fitOption] == "none" }

func isLenient(env *plugins.Env) bool {
	return env.Options[fitOption] == "lenient" || TrustsRanges(env)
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
