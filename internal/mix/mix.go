// Package mix decides which inputs go together. The model says whether two maps can be added;
// this package says which inputs stay when they cannot, and which event recordings count.
package mix

import (
	"cmp"
	"errors"
	"slices"

	"github.com/profconv/profconv/symbolmap"
)

// Member is an input. Index is its place among all, and Data is the caller's.
type Member[T any] struct {
	Name  string
	Index int
	Data  T
}

// Group is inputs that mix, and their merge.
type Group[T any] struct {
	Map     *symbolmap.Map
	Members []Member[T]
}

// Pool sorts inputs into groups. All maps of a group have the same parts, so that mixing is transitive within it.
type Pool[T any] struct{ Groups []*Group[T] }

// Add takes over the merge of some inputs.
func (p *Pool[T]) Add(m *symbolmap.Map, members ...Member[T]) {
	parts := m.Parts()
	for _, g := range p.Groups {
		if g.Map.Parts() == parts && g.Map.Merge(m) == nil {
			g.Members = append(g.Members, members...)
			return
		}
	}
	p.Groups = append(p.Groups, &Group[T]{m, members})
}

// Take removes and returns the groups that fit.
func (p *Pool[T]) Take(fits func(*Group[T]) bool) (taken []*Group[T]) {
	p.Groups = slices.DeleteFunc(p.Groups, func(g *Group[T]) bool {
		if !fits(g) {
			return false
		}
		taken = append(taken, g)
		return true
	})
	return taken
}

// Rule says how a majority is taken.
type Rule struct {
	// Skipping says that the minority is left out, and not only blamed. A tie then goes by name, not by order,
	// so that the same inputs give the same profile in any order.
	Skipping bool
	// OneKind keeps instrumented and sampled profiles apart, though a map can hold both.
	OneKind bool
}

// Misfit is a group that does not mix with a member of the majority.
type Misfit[T any] struct {
	*Group[T]
	With  Member[T]
	Cause error
}

// errKinds is why counters and samples do not go into one compiler's profile.
var errKinds = errors.New("one is an instrumented profile and the other a sampled one, which do not mix; convert them separately")

// BothKinds reports whether parts are of an instrumented and of a sampled profile.
func BothKinds(parts symbolmap.Parts) bool {
	return parts&symbolmap.CountersPart != 0 && parts&(symbolmap.SamplesPart|symbolmap.AddressesPart) != 0
}

// Rank puts the largest group first, and the members of each in order. Groups with an empty map come last;
// a caller that merges later may leave the maps nil.
func Rank[T any](groups []*Group[T], rule Rule) {
	votes, names := map[*Group[T]]int{}, map[*Group[T]]string{}
	for _, g := range groups {
		slices.SortFunc(g.Members, func(a, b Member[T]) int { return a.Index - b.Index })
		if g.Map == nil || g.Map.Parts() != 0 {
			votes[g] = len(g.Members)
		}
		if rule.Skipping {
			names[g] = slices.MinFunc(g.Members, func(a, b Member[T]) int { return cmp.Compare(a.Name, b.Name) }).Name
		}
	}
	slices.SortFunc(groups, func(a, b *Group[T]) int {
		return cmp.Or(votes[b]-votes[a], cmp.Compare(names[a], names[b]), a.Members[0].Index-b.Members[0].Index)
	})
}

// Majority merges the largest group with all that mix with it, and returns the others. There must be a group.
func Majority[T any](groups []*Group[T], rule Rule) (kept *Group[T], misfits []Misfit[T]) {
	Rank(groups, rule)
	// Each kind gathers what mixes with it before the kinds are compared.
	var kinds, empty []*Group[T]
	var losers []Misfit[T]
	for _, g := range groups {
		i := slices.IndexFunc(kinds, func(k *Group[T]) bool { return !rule.OneKind || !BothKinds(k.Map.Parts()|g.Map.Parts()) })
		switch {
		case len(kinds) > 0 && g.Map.Parts() == 0:
			empty = append(empty, g)
		case i < 0:
			kinds = append(kinds, g)
		default:
			if misfit := kinds[i].absorb(g); misfit.Cause != nil {
				losers = append(losers, misfit)
			}
		}
	}
	Rank(kinds, rule)
	kept = kinds[0]
	for _, g := range kinds[1:] {
		misfits = append(misfits, Misfit[T]{g, kept.Members[0], errKinds})
	}
	for _, g := range empty {
		kept.absorb(g) // an empty map mixes with any
	}
	Rank([]*Group[T]{kept}, Rule{})
	return kept, append(misfits, losers...)
}

func (g *Group[T]) absorb(other *Group[T]) Misfit[T] {
	err := g.Map.Merge(other.Map)
	if err == nil {
		g.Members = append(g.Members, other.Members...)
	}
	return Misfit[T]{other, g.Members[0], err}
}
