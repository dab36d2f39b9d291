package cli

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/internal/cli/compat"
	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/plugins"
)

// The scripts hold no names. They ask the program, so they stay right when it is upgraded.
var (
	//go:embed completion.bash
	bashCompletion string
	//go:embed completion.zsh
	zshCompletion string
	//go:embed completion.fish
	fishCompletion string
)

func completionCommand() command {
	return command{
		name: "completion", arguments: "bash|zsh|fish", purpose: "print the script that completes commands, flags, formats and steps",
		examples: `
  eval "$(profconv completion bash)"
  eval "$(profconv completion zsh)"
  profconv completion fish | source`,
		setup: setUpCompletion,
	}
}

func setUpCompletion(flags *pflag.FlagSet) action {
	suggest := flags.Bool("suggest", false, "print what the last argument can become, given those before it")
	flags.Lookup("suggest").Hidden = true
	return func(_ context.Context, args []string) error {
		if *suggest && len(args) > 0 {
			var text strings.Builder
			for _, s := range complete(args[:len(args)-1], args[len(args)-1]) {
				text.WriteString(s.word + "\t" + s.doc + "\n")
			}
			return runner.PrintText(text.String())
		}
		script, found := map[string]string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}[strings.Join(args, " ")]
		if !found {
			return plugins.Usagef("name one shell: bash, zsh or fish")
		}
		return runner.PrintText(script)
	}
}

type suggestion struct{ word, doc string }

// complete returns the whole words that word can become. Where there are none, the shell offers files.
func complete(before []string, word string) []suggestion {
	return slices.DeleteFunc(candidates(before, word), func(s suggestion) bool { return !strings.HasPrefix(s.word, word) })
}

func candidates(before []string, word string) []suggestion {
	if len(before) == 0 && strings.HasPrefix(word, "-") {
		return undocumented("--help", "--version")
	}
	if len(before) == 0 || len(before) == 1 && before[0] == "help" {
		return commandNames()
	}
	all := commands()
	i := slices.IndexFunc(all, func(c command) bool { return c.name == before[0] || c.alias != "" && c.alias == before[0] })
	if i < 0 || slices.Contains(before, "--") {
		return nil
	}
	flags, _ := all[i].flags()
	if flag := flagNamed(flags, before[len(before)-1]); flag != nil && flag.NoOptDefVal == "" {
		return flagValues(flag.Name, word)
	}
	if name, value, found := strings.Cut(word, "="); found {
		if flag := flagNamed(flags, name); flag != nil {
			return prefixed(name+"=", flagValues(flag.Name, value))
		}
	}
	if strings.HasPrefix(word, "-") {
		return flagNames(flags)
	}
	if choices := strings.Split(all[i].arguments, "|"); len(choices) > 1 {
		return undocumented(choices...)
	}
	return nil
}

func commandNames() (names []suggestion) {
	for _, c := range commands() {
		names = append(names, suggestion{c.name, c.purpose})
		if c.alias != "" {
			names = append(names, suggestion{c.alias, c.purpose})
		}
	}
	for _, tool := range compat.Tools() {
		names = append(names, suggestion{tool.Name, tool.Purpose})
	}
	return names
}

func flagNamed(flags *pflag.FlagSet, word string) *pflag.Flag {
	if name, long := strings.CutPrefix(word, "--"); long {
		return flags.Lookup(name)
	}
	if len(word) == 2 && word[0] == '-' {
		return flags.ShorthandLookup(word[1:])
	}
	return nil
}

func flagNames(flags *pflag.FlagSet) []suggestion {
	names := []suggestion{{"--help", "show the flags and examples"}}
	flags.VisitAll(func(flag *pflag.Flag) {
		if _, doc := pflag.UnquoteUsage(flag); !flag.Hidden {
			names = append(names, suggestion{"--" + flag.Name, doc})
		}
	})
	return names
}

// flagValues knows the built-in plugins only: a press of a key must not start other programs.
func flagValues(flag, word string) (values []suggestion) {
	if flag == "allow" {
		return undocumented(harness.Codes()...)
	}
	name, options, hasOptions := strings.Cut(word, ":")
	for _, p := range runner.Builtin() {
		serves := map[string]bool{"from": p.Read != nil, "to": p.Write != nil, "step": p.Transform != nil}[flag]
		switch {
		case serves && !hasOptions:
			values = append(values, suggestion{p.Name, p.Doc})
		case serves && p.Name == name:
			done := options[:strings.LastIndex(options, ",")+1]
			return prefixed(name+":"+done, optionItems(p.Options, done, options[len(done):]))
		case flag == "for":
			values = append(values, undocumented(p.Compilers...)...)
		case flag == "correlate":
			values = append(values, choicesOf(p.Options, flag)...)
		}
	}
	slices.SortFunc(values, func(a, b suggestion) int { return strings.Compare(a.word, b.word) })
	return slices.Compact(values)
}

// optionItems completes one KEY or KEY=VALUE of a SPEC, after the items that are done.
func optionItems(options []plugins.Option, done, item string) (items []suggestion) {
	if key, _, hasValue := strings.Cut(item, "="); hasValue {
		return prefixed(key+"=", choicesOf(options, key))
	}
	for _, o := range options {
		given := slices.ContainsFunc(strings.Split(done, ","), func(old string) bool {
			key, _, _ := strings.Cut(old, "=")
			return key == o.Name || key == "no-"+o.Name
		})
		switch {
		case given:
		case o.Kind != plugins.Flag:
			items = append(items, suggestion{o.Name + "=", o.Doc})
		case o.Default == "true" || strings.HasPrefix(item, "no-"):
			items = append(items, suggestion{o.Name, o.Doc}, suggestion{"no-" + o.Name, "do not: " + o.Doc})
		default:
			items = append(items, suggestion{o.Name, o.Doc})
		}
	}
	return items
}

func choicesOf(options []plugins.Option, key string) []suggestion {
	for _, o := range options {
		if o.Name == key {
			return undocumented(o.Choices...)
		}
	}
	return nil
}

func undocumented(words ...string) (list []suggestion) {
	for _, word := range words {
		list = append(list, suggestion{word: word})
	}
	return list
}

func prefixed(prefix string, list []suggestion) []suggestion {
	for i := range list {
		list[i].word = prefix + list[i].word
	}
	return list
}
