package steps

import (
	"cmp"
	"slices"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func maxTargetsStep() plugins.Plugin {
	return plugins.Plugin{
		Name: "max-targets", Doc: "keep only the hottest targets of each call",
		Options: []plugins.Option{{Name: "n", Kind: plugins.Integer, Doc: "the number of targets to keep"}},
		Check:   checkMaxTargets, Needs: countedParts, Transform: transform(maxTargets),
	}
}

func checkMaxTargets(env *plugins.Env, _ plugins.Role) error {
	if !env.Options.Has("n") {
		return plugins.Usagef("give n=NUMBER, the number of targets to keep")
	}
	return nil
}

func maxTargets(env *plugins.Env, m *symbolmap.Map) error {
	limit := targetLimit{n: env.Options.Integer("n")}
	for root := range m.Samples.Roots() {
		for symbol := range root.Tree() {
			limit.cutSymbol(symbol)
		}
	}
	for f := range m.Counters.Functions() {
		for _, kind := range []symbolmap.ValueKind{symbolmap.CallTargets, symbolmap.VTables} {
			for i, site := range f.Sites[kind] {
				f.Sites[kind][i] = limit.cutSite(site)
			}
		}
	}
	env.Notef("max-targets: dropped %s at %s", textio.Plural(limit.targets, "target"), textio.Plural(limit.calls, "call"))
	return nil
}

// targetLimit cuts lists of targets, and counts what it cuts.
type targetLimit struct {
	n              uint64
	targets, calls int
}

func (l *targetLimit) exceeded(targets int) bool {
	if uint64(targets) <= l.n {
		return false
	}
	l.targets += targets - int(l.n)
	l.calls++
	return true
}

func (l *targetLimit) cutSymbol(s *symbolmap.Symbol) {
	if _, targets, _ := s.Len(); uint64(targets) <= l.n {
		return
	}
	cold := map[symbolmap.Target]bool{}
	for at := range s.Counts() {
		targets := slices.SortedStableFunc(s.TargetsAt(at), func(a, b symbolmap.Target) int { return cmp.Compare(b.Count, a.Count) })
		if l.exceeded(len(targets)) {
			for _, target := range targets[l.n:] {
				cold[target] = true
			}
		}
	}
	s.DeleteTargets(func(target symbolmap.Target) bool { return cold[target] })
}

// cutSite breaks ties by value, because the order of a site depends on how it was merged.
func (l *targetLimit) cutSite(site symbolmap.Site) symbolmap.Site {
	if !l.exceeded(len(site)) {
		return site
	}
	slices.SortFunc(site, func(a, b symbolmap.Value) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Value, b.Value))
	})
	return site[:l.n]
}
