package wire

import (
	"fmt"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// EncodePlugin describes a plugin.
func EncodePlugin(p plugins.Plugin) *pluginpb.Plugin {
	described := &pluginpb.Plugin{
		Name: p.Name, Doc: p.Doc,
		Detects: p.Detect != nil, Reads: p.Read != nil, Transforms: p.Transform != nil, Writes: p.Write != nil,
		Holds: uint32(p.Holds), Symbolizes: p.Symbolizes, Extensions: p.Extensions, Compilers: p.Compilers,
		KeepsVersions: p.KeepsVersions, Needs: uint32(p.Needs), Consumes: uint32(p.Consumes),
		Yields: p.Yields, Checks: p.Check != nil, DetectsDirectory: p.DetectDirectory != nil,
	}
	for _, o := range p.Options {
		described.Options = append(described.Options, &pluginpb.Option{
			Name: o.Name, Doc: o.Doc, Kind: pluginpb.Option_Kind(o.Kind), DefaultValue: o.Default, Choices: o.Choices, Use: pluginpb.Option_Use(o.Use),
		})
	}
	return described
}

// DecodePlugin checks a description, and returns the plugin without its functions.
func DecodePlugin(described *pluginpb.Plugin) (plugins.Plugin, error) {
	p := plugins.Plugin{
		Name: described.Name, Doc: described.Doc, Holds: knownParts(described.Holds), Needs: knownParts(described.Needs),
		KeepsVersions: described.KeepsVersions, Yields: described.Yields, Consumes: knownParts(described.Consumes),
		Symbolizes: described.Symbolizes, Extensions: described.Extensions, Compilers: described.Compilers,
	}
	switch {
	case !validName(p.Name):
		return p, fmt.Errorf("the name %q is not of lower-case letters, digits and hyphens", p.Name)
	case !described.Reads && !described.Transforms && !described.Writes:
		return p, fmt.Errorf("%s neither reads, transforms nor writes", p.Name)
	case described.Holds != 0 && p.Holds == 0:
		return p, fmt.Errorf("%s holds only the unknown parts %d", p.Name, described.Holds)
	case described.Needs != 0 && p.Needs == 0:
		return p, fmt.Errorf("%s needs only the unknown parts %d", p.Name, described.Needs)
	case slices.Contains(p.Extensions, ""):
		return p, fmt.Errorf("%s has an empty extension, which would fit every output", p.Name)
	}
	for _, o := range described.Options {
		if !validName(o.Name) || o.Kind < 0 || o.Kind > pluginpb.Option_PATTERN || o.Use < 0 || o.Use > pluginpb.Option_CHOOSES_EVENT {
			return p, fmt.Errorf("the option %q of %s has a malformed name or an unknown kind or use", o.Name, p.Name)
		}
		p.Options = append(p.Options, plugins.Option{
			Name: o.Name, Doc: o.Doc, Kind: plugins.OptionKind(o.Kind), Default: o.DefaultValue, Choices: o.Choices, Use: plugins.OptionUse(o.Use),
		})
	}
	if _, err := harness.ParseOptions(&p, "", nil); err != nil {
		return p, fmt.Errorf("a default is not allowed: %v", err)
	}
	return p, nil
}

// knownParts passes over those of a later release, which no map here has.
func knownParts(parts uint32) symbolmap.Parts { return symbolmap.Parts(parts) & symbolmap.AllParts() }

func validName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}
