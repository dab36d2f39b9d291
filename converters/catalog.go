package converters

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/plugins"
)

// catalog finds plugins. It looks beyond the known ones only when none of them fits, and takes one that yields last of all.
type catalog struct {
	known, yielding []plugins.Plugin
	more            func() []plugins.Plugin
}

func newCatalog(list []plugins.Plugin, more func() []plugins.Plugin) *catalog {
	c := &catalog{more: func() []plugins.Plugin { return nil }}
	if more != nil {
		c.more = sync.OnceValue(more)
	}
	for _, p := range list {
		if p.Yields {
			c.yielding = append(c.yielding, p)
		} else {
			c.known = append(c.known, p)
		}
	}
	return c
}

func (c *catalog) find(fits func(*plugins.Plugin) bool) *plugins.Plugin {
	if p := firstFit(c.known, fits); p != nil {
		return p
	}
	if p := firstFit(c.more(), fits); p != nil {
		return p
	}
	return firstFit(c.yielding, fits)
}

// atHand is find for a question that is not worth starting executables for.
func (c *catalog) atHand(fits func(*plugins.Plugin) bool) *plugins.Plugin {
	if p := firstFit(c.known, fits); p != nil {
		return p
	}
	return firstFit(c.yielding, fits)
}

func firstFit(list []plugins.Plugin, fits func(*plugins.Plugin) bool) *plugins.Plugin {
	for i := range list {
		if fits(&list[i]) {
			return &list[i]
		}
	}
	return nil
}

// names lists the plugins that fit.
func (c *catalog) names(fits func(*plugins.Plugin) bool) string {
	var names []string
	c.find(func(p *plugins.Plugin) bool {
		if fits(p) && !slices.Contains(names, p.Name) {
			names = append(names, p.Name)
		}
		return false
	})
	return strings.Join(names, ", ")
}

// role is one of the things that a plugin may be able to do.
type role struct {
	plugins.Role
	noun string
	able func(*plugins.Plugin) bool
}

var (
	reading      = role{plugins.ReadRole, "input format", func(p *plugins.Plugin) bool { return p.Read != nil }}
	transforming = role{plugins.StepRole, "step", func(p *plugins.Plugin) bool { return p.Transform != nil }}
	writing      = role{plugins.WriteRole, "output format", func(p *plugins.Plugin) bool { return p.Write != nil }}
)

// choice is a plugin with its options.
type choice struct {
	*plugins.Plugin
	values plugins.Values
}

// option returns the name of the first option with that use, if there is one.
func (c *choice) option(use plugins.OptionUse) string {
	if i := slices.IndexFunc(c.Options, func(o plugins.Option) bool { return o.Use == use }); i >= 0 {
		return c.Options[i].Name
	}
	return ""
}

// files yields the options with that use which are set, and their paths. The choice may be nil.
func (c *choice) files(use plugins.OptionUse) iter.Seq2[string, string] {
	return func(yield func(name, path string) bool) {
		if c == nil {
			return
		}
		for _, o := range c.Options {
			if path := c.values[o.Name]; o.Use == use && path != "" && !yield(o.Name, path) {
				return
			}
		}
	}
}

func (r *run) choose(spec string, role role) (*choice, error) {
	name, _, _ := strings.Cut(spec, ":")
	p := r.catalog.find(func(p *plugins.Plugin) bool { return p.Name == name && role.able(p) })
	if p == nil {
		return nil, plugins.Usagef("there is no %s %q; choose from %s", role.noun, name, r.catalog.names(role.able))
	}
	return r.configure(p, spec, role)
}

// configure parses the options of a plugin, and lets it check them.
func (r *run) configure(p *plugins.Plugin, spec string, role role) (*choice, error) {
	base := r.env(nil, "")
	if role.Role == plugins.ReadRole {
		base.Options = r.ReadOptions
	}
	env, err := plugins.NewEnv(*p, spec, *base)
	if err != nil {
		return nil, err
	}
	env.Create = nil
	if err := harness.Check(p, *env, role.Role); err != nil {
		return nil, fmt.Errorf("%s %s: %w", role.noun, p.Name, err)
	}
	return &choice{p, env.Options}, nil
}
