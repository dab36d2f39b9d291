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
		Needs: uint32(p.Needs), Checks: p.Check != nil, DetectsFolders: p.DetectFolder != nil,
		Holds: uint32(p.Holds), Symbolizes: p.Symbolizes, Extensions: p.Extensions, Compilers: p.Compilers,
	}
	for _, o := range p.Options {
		described.Options = append(described.Options, &pluginpb.Option{
			Name: o.Name, Doc: o.Doc, Kind: pluginpb.Option_Kind(o.Kind), DefaultValue: o.Default, Choices: o.Choices, Use: uint32(o.Use),
		})
	}
	return described
}

// DecodePlugin checks a description, and returns the plugin without its functions.
func DecodePlugin(described *pluginpb.Plugin) (plugins.Plugin, error) {
	p := plugins.Plugin{
		Name: described.Name, Doc: described.Doc, Holds: symbolmap.Parts(described.Holds), Needs: symbolmap.Parts(described.Needs),
		Symbolizes: described.Symbolizes, Extensions: described.Extensions, Compilers: described.Compilers,
	}
	switch {
	case !validName(p.Name):
		return p, fmt.Errorf("the name %q is not of lower-case letters, digits and hyphens", p.Name)
	case !described.Reads && !described.Transforms && !described.Writes:
		return p, fmt.Errorf("%s neither reads, transforms nor writes", p.Name)
	case described.Holds&^uint32(symbolmap.AllParts()) != 0:
		return p, fmt.Errorf("%s holds the unknown parts %d", p.Name, described.Holds)
	case slices.Contains(p.Extensions, ""):
		return p, fmt.Errorf("%s has an empty extension, which would fit every output", p.Name)
	}
	for _, o := range described.Options {
		if !validName(o.Name) || o.Kind < 0 || o.Kind > pluginpb.Option_PATTERN || o.Use > uint32(plugins.ChoosesEvent) {
			return p, fmt.Errorf("the option %q of %s has a malformed name or an unknown kind", o.Name, p.Name)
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

func validName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}
