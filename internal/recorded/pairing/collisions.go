package pairing

import (
	"maps"
	"slices"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// Collisions finds the functions that different programs have under one name, which a compiler's profile adds up.
// Libraries are left out, as they rightly share inline functions with their program. So are builds that ran at one path.
type Collisions struct {
	owners    map[string]*Binary
	functions map[string]bool
	programs  map[string]bool
}

// Add notes that a function of b, which may be nil, has counts.
func (c *Collisions) Add(b *Binary, function string) {
	if b == nil || !b.Program {
		return
	}
	if c.owners == nil {
		c.owners, c.functions, c.programs = map[string]*Binary{}, map[string]bool{}, map[string]bool{}
	}
	switch first := c.owners[function]; {
	case first == nil:
		c.owners[function] = b
	case first != b && !ranAtOnePath(first, b):
		c.functions[function], c.programs[first.Path], c.programs[b.Path] = true, true, true
	}
}

func ranAtOnePath(a, b *Binary) bool {
	return slices.ContainsFunc(a.Mappings, func(ours *Mapping) bool {
		return slices.ContainsFunc(b.Mappings, func(theirs *Mapping) bool { return ours.ID.Path == theirs.ID.Path })
	})
}

// Warn names the functions and their programs, and lists all functions in the report.
func (c *Collisions) Warn(env *plugins.Env) error {
	functions := slices.Sorted(maps.Keys(c.functions))
	for _, name := range functions {
		if err := env.Detail("colliding_functions", name); err != nil {
			return err
		}
	}
	// The entry point is the one that everyone knows, so it leads.
	if i := slices.IndexFunc(functions, func(name string) bool { return name == "main" || name == "main.main" }); i > 0 {
		functions = slices.Concat(functions[i:i+1], functions[:i], functions[i+1:])
	}
	env.Warnf("colliding-functions", uint64(len(functions)), "the different programs %s each have %s, whose counts are added up; convert each program by itself",
		textio.Some(slices.Sorted(maps.Keys(c.programs))), textio.Some(functions))
	return nil
}
