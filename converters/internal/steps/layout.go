package steps

import (
	"errors"
	"math"

	"github.com/profconv/profconv/internal/profile/layout"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func flattenStep() plugins.Plugin {
	return plugins.Plugin{
		Name: "flatten", Doc: "turn inlined frames and contexts into top-level functions",
		Options: []plugins.Option{{Name: "depth", Kind: plugins.Integer, Default: "0", Doc: "keep this many levels of inlining, and this many callers of a context"}},
		Needs:   symbolmap.SamplesPart, Transform: transform(flatten),
	}
}

func flatten(env *plugins.Env, m *symbolmap.Map) error {
	before := takeCensus(m)
	shortened, outlined := layout.Flatten(&m.Samples, int(min(env.Options.Integer("depth"), math.MaxInt32)))
	after := takeCensus(m)
	env.Notef("flatten: shortened %s and moved %s to the top, which leaves %s from %s", textio.Plural(shortened, "context"),
		textio.Plural(outlined, "inlined function"), textio.Plural(after.number, after.noun), textio.Number(before.number))
	return nil
}

func nestStep() plugins.Plugin {
	return plugins.Plugin{
		Name: "nest", Doc: "turn contexts into inline trees",
		Options: []plugins.Option{{Name: "copy-to-base", Kind: plugins.Flag, Doc: "also add each nested context to the top-level function of its name, which helps ThinLTO"}},
		Needs:   symbolmap.SamplesPart, Transform: transform(nest),
	}
}

func nest(env *plugins.Env, m *symbolmap.Map) error {
	if !m.Samples.Contexts {
		return errors.New("the profile has no calling contexts, or is nested already; leave the step out")
	}
	contexts := m.Samples.Len()
	inlined := layout.Nest(&m.Samples, env.Options.Flag("copy-to-base"))
	env.Notef("nest: moved %s of %s into their callers, which leaves %s", textio.Number(inlined),
		textio.Plural(contexts, "context"), textio.Plural(m.Samples.Len(), "function"))
	return nil
}

func foldStep() plugins.Plugin {
	return plugins.Plugin{
		Name: "fold-discriminators", Doc: "give each line one count, for compilers that read no discriminators",
		Needs: symbolmap.SamplesPart, Transform: transform(fold),
	}
}

func fold(env *plugins.Env, m *symbolmap.Map) error {
	if m.Samples.Probes {
		return errors.New("the profile counts pseudo probes, not lines; leave the step out")
	}
	env.Notef("fold-discriminators: folded %s", textio.Plural(layout.FoldDiscriminators(&m.Samples), "position"))
	return nil
}
