package converters

import (
	"slices"
	"strings"
	"sync"

	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/plugins"
)

// catalog finds plugins, and looks beyond the known ones only when none of them fits.
type catalog struct {
	known []plugins.Plugin
	more  func() []plugins.Plugin
	once  sync.Once
	found []plugins.Plugin
}

func (c *catalog) find(fits func(*plugins.Plugin) bool) *plugins.Plugin {
	if p := firstFit(c.known, fits); p != nil {
		return p
	}
	c.once.Do(func() {
		if c.more != nil {
			c.found = c.more()
		}
	})
	return firstFit(c.found, fits)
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
	noun string
	able func(*plugins.Plugin) bool
}

var (
	reading      = role{"input format", func(p *plugins.Plugin) bool { return p.Read != nil }}
	transforming = role{"step", func(p *plugins.Plugin) bool { return p.Transform != nil }}
	writing      = role{"output format", func(p *plugins.Plugin) bool { return p.Write != nil }}
)

// choice is a plugin with its options.
type choice struct {
	*plugins.Plugin
	values plugins.Values
}

func (c *catalog) choose(text string, role role, defaults map[string]string) (*choice, error) {
	name, options, _ := strings.Cut(text, ":")
	p := c.find(func(p *plugins.Plugin) bool { return p.Name == name && role.able(p) })
	if p == nil {
		return nil, plugins.Usagef("there is no %s %q; choose from %s", role.noun, name, c.names(role.able))
	}
	return configure(p, options, defaults)
}

func configure(p *plugins.Plugin, options string, defaults map[string]string) (*choice, error) {
	values, err := harness.ParseOptions(p, options, defaults)
	return &choice{p, values}, err
}
