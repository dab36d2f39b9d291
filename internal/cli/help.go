package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/internal/cli/compat"
)

const helpWidth = 100

func overview() string {
	var text strings.Builder
	text.WriteString("profconv turns what a program did into the profile that a compiler wants.\n\nUsage:\n")
	for _, c := range commands() {
		fmt.Fprintf(&text, "  profconv %-28s %s\n", c.name+" "+c.arguments, c.purpose)
	}
	text.WriteString("  profconv --version\n\nWith the flags of the tools that it replaces, also through a link of that name:\n")
	for _, tool := range compat.Tools() {
		fmt.Fprintf(&text, "  profconv %-28s %s\n", tool.Name+" "+tool.Arguments, tool.Purpose)
	}
	text.WriteString(`
Example:
  perf record -b -o perf.data -- ./app
  profconv convert --binary app perf.data -o app.prof
  clang -O2 -g -fprofile-sample-use=app.prof app.c -o app

Run profconv COMMAND --help for its flags and more examples.
`)
	return text.String()
}

func (c command) help(flags *pflag.FlagSet) string {
	text := fmt.Sprintf("Usage: profconv %s [flags] %s\n\n%s%s.\n", c.name, c.arguments, strings.ToUpper(c.purpose[:1]), c.purpose[1:])
	if c.alias != "" {
		text += fmt.Sprintf("The command %s is the same.\n", c.alias)
	}
	if flags.HasFlags() {
		text += "\nFlags:\n" + flags.FlagUsagesWrapped(helpWidth)
	}
	return text + "\nExamples:" + c.examples + "\n"
}
