package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

func pluginsCommand() command {
	return command{
		name: "plugins", purpose: "list every format and step with its options, built in or found",
		examples: "\n  profconv plugins\n  profconv plugins --json\n  profconv plugins --plugin ./profconv-mine",
		setup: func(flags *pflag.FlagSet) action {
			asJSON := flags.Bool("json", false, "print JSON")
			var sources runner.PluginSources
			sources.Declare(flags)
			return func(ctx context.Context, args []string) error {
				if len(args) > 0 {
					return plugins.Usagef("plugins takes no arguments; name an executable with --plugin")
				}
				listed, err := listPlugins(ctx, &sources)
				if err != nil {
					return err
				}
				if *asJSON {
					return runner.PrintJSON(listed)
				}
				return runner.PrintText(describePlugins(listed))
			}
		},
	}
}

func listPlugins(ctx context.Context, sources *runner.PluginSources) ([]listedPlugin, error) {
	offers, err := sources.List(ctx)
	var listed []listedPlugin
	for _, offer := range offers {
		listed = append(listed, listPlugin(offer.Plugin, offer.Origin))
	}
	return listed, err
}

type listedPlugin struct {
	Name    string         `json:"name"`
	Origin  string         `json:"origin"`
	Doc     string         `json:"doc"`
	Roles   []string       `json:"roles"`
	Options []listedOption `json:"options"`
}

type listedOption struct {
	Name    string   `json:"name"`
	Kind    string   `json:"kind"`
	Doc     string   `json:"doc"`
	Default string   `json:"default,omitempty"`
	Choices []string `json:"choices,omitempty"`
}

func listPlugin(p plugins.Plugin, origin string) listedPlugin {
	listed := listedPlugin{Name: p.Name, Origin: origin, Doc: p.Doc, Roles: []string{}, Options: []listedOption{}}
	if p.Read != nil {
		listed.Roles = append(listed.Roles, "read")
	}
	if p.Transform != nil {
		listed.Roles = append(listed.Roles, "step")
	}
	if p.Write != nil {
		listed.Roles = append(listed.Roles, "write")
	}
	for _, o := range p.Options {
		listed.Options = append(listed.Options, listedOption{o.Name, o.Kind.String(), o.Doc, o.Default, o.Choices})
	}
	return listed
}

func describePlugins(listed []listedPlugin) string {
	var text strings.Builder
	line := func(format string, args ...any) {
		text.WriteString(textio.Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	for _, p := range listed {
		line("%s (%s; %s)", p.Name, strings.Join(p.Roles, ", "), p.Origin)
		line("    %s", p.Doc)
		for _, o := range p.Options {
			key, doc := o.Name, o.Doc
			if len(o.Choices) > 0 {
				key += "=" + strings.Join(o.Choices, "|")
			} else if o.Kind != plugins.Flag.String() {
				key += "=" + strings.ToUpper(o.Kind)
			}
			if o.Default != "" {
				doc += " (default " + o.Default + ")"
			}
			line("      %-28s %s", key, doc)
		}
	}
	return text.String()
}
