// Package compat answers as the reference tools whose flags build scripts already use: llvm-profdata, llvm-profgen
// and AutoFDO's converters. Each command line becomes one job.
package compat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/internal/cli/compat/toolflags"
	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// imitatedRelease is the LLVM whose flags and layouts the compatibility commands have.
const imitatedRelease = 22

// Tool is another tool as which profconv answers.
type Tool struct {
	Name, Arguments, Purpose string
	// google says that the tool parses its flags with gflags, and is no part of LLVM.
	google   bool
	commands []subcommand
}

type action func(ctx context.Context, args []string) error

// subcommand is a subcommand of a tool, or with no name the tool itself.
type subcommand struct {
	name, arguments string
	setup           func(*toolJob) action
}

// Tools returns the compatibility commands.
func Tools() []Tool {
	return []Tool{
		{Name: "llvm-profdata", Arguments: "COMMAND", Purpose: "merge, show, overlap and order", commands: []subcommand{
			{"merge", "INPUT...", setUpProfdataMerge}, {"show", "INPUT", setUpProfdataShow}, {"overlap", "BASE TEST", setUpProfdataOverlap},
			{"order", "INPUT", setUpProfdataOrder},
		}},
		{Name: "llvm-profgen", Purpose: "a recording to a profile for clang", commands: []subcommand{{setup: setUpProfgen}}},
		{Name: "create_llvm_prof", Purpose: "a recording to a profile for clang", google: true, commands: []subcommand{{setup: setUpCreateLLVMProf}}},
		{Name: "create_gcov", Purpose: "a recording to a profile for GCC", google: true, commands: []subcommand{{setup: setUpCreateGcov}}},
	}
}

// Find recognises names such as llvm-profdata, llvm-profdata-19.1 and aarch64-linux-gnu-llvm-profdata.exe.
// The release is that of the suffix, or zero.
func Find(program string) (tool Tool, release int, found bool) {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(program)), ".exe")
	for _, tool := range Tools() {
		prefix, suffix, found := strings.Cut(name, tool.Name)
		if suffix = strings.TrimPrefix(suffix, "-"); found && (prefix == "" || strings.HasSuffix(prefix, "-")) && strings.Trim(suffix, "0123456789.") == "" {
			major, _, _ := strings.Cut(suffix, ".")
			release, _ = strconv.Atoi(major)
			return tool, release, true
		}
	}
	return Tool{}, 0, false
}

// Answer runs a compatibility command. Its error is never one of usage, as the reference tools end with 1 after any.
func (f Tool) Answer(ctx context.Context, release int, args []string) error {
	switch err := f.dispatch(ctx, release, args); {
	case errors.Is(err, toolflags.ErrVersion):
		return runner.PrintText(f.version(release))
	case err != nil:
		remedy, _ := errors.AsType[plugins.Remedy](err)
		return errors.New(f.reword(runner.Wording(f.word).Apply(err.Error(), remedy)))
	}
	return nil
}

func (f Tool) dispatch(ctx context.Context, release int, args []string) error {
	args, err := toolflags.Expand(args, f.google)
	if err != nil {
		return err
	}
	c := f.commands[0]
	if c.name != "" {
		i := slices.IndexFunc(f.commands, func(c subcommand) bool { return len(args) > 0 && c.name == args[0] })
		if i < 0 {
			return f.withoutCommand(args)
		}
		c, args = f.commands[i], args[1:]
	}
	j, run := f.prepare(c)
	j.release = release
	switch args, err = j.flags.Parse(args); {
	case errors.Is(err, toolflags.ErrHelp):
		return runner.PrintText(j.help(c))
	case err != nil:
		return fmt.Errorf("%w; see %s --help", err, j.name)
	case c.arguments == "" && len(args) > 0:
		return fmt.Errorf("%s takes only flags, and %s is none; a flag that is true or false needs = before its value", j.name, textio.Excerpt(args[0]))
	}
	err = run(ctx, args)
	return cmp.Or(err, j.PrintWarnings(&j.warnings))
}

// Flags lists all flags, as "COMMAND flag --NAME".
func (f Tool) Flags() (lines []string) {
	for _, c := range f.commands {
		j, _ := f.prepare(c)
		for _, name := range j.flags.Names() {
			lines = append(lines, j.name+" flag --"+name)
		}
	}
	return lines
}

func (f Tool) prepare(c subcommand) (*toolJob, action) {
	j := &toolJob{tool: f, name: strings.TrimSpace(f.Name + " " + c.name), flags: &toolflags.Set{Google: f.google}}
	j.Wording = f.word
	run := c.setup(j)
	if f.google {
		j.declareGoogleFlags()
	} else {
		declareLLVMFlags(j.flags)
	}
	return j, run
}

func (f Tool) withoutCommand(args []string) error {
	var flags toolflags.Set
	declareLLVMFlags(&flags)
	switch args, err := flags.Parse(args[:min(len(args), 1)]); {
	case errors.Is(err, toolflags.ErrHelp):
		var text strings.Builder
		for _, c := range f.commands {
			fmt.Fprintf(&text, "Usage: %s %s [flags] %s\n", f.Name, c.name, c.arguments)
		}
		return runner.PrintText(text.String() + "\nThis is profconv. Each command lists its flags with --help.\n")
	case errors.Is(err, toolflags.ErrVersion):
		return err
	case len(args) == 0:
		return errors.New("name a command first: merge, show, overlap or order")
	default:
		return fmt.Errorf("there is no command %s; choose from merge, show, overlap, order", textio.Excerpt(args[0]))
	}
}

// version starts with the words that callers search for.
func (f Tool) version(release int) string {
	own := fmt.Sprintf("profconv %s, answering as %s\n", runner.Version(), f.Name)
	if f.google {
		return own
	}
	return fmt.Sprintf("LLVM version %d.1.0 compatible\n  %s", cmp.Or(release, imitatedRelease), own)
}

// word names in a remedy what this tool takes.
func (f Tool) word(remedy plugins.Remedy) string {
	switch {
	case remedy.Setting == "for" && remedy.Value != "":
		return "set PROFCONV_FOR=" + remedy.Value
	case remedy.Setting == "binary" && remedy.Value == "PROGRAM":
		return "give it and each of its libraries with --profiled-binary"
	case remedy.Setting == "binary" && f.Name == "llvm-profdata":
		return "give it with --debug-info or --binary-file"
	}
	return map[string]string{
		"for":                        "check PROFCONV_FOR",
		"skip-damaged":               "leave the file out with PROFCONV_SKIP_DAMAGED=1",
		"sample-extbinary:vtables":   "write ext-binary with --extbinary-write-vtable-type-prof to keep them",
		"instr-indexed:heap-version": "leave out --memprof-version",
		"gcc-afdo:version":           "leave out -gcov_version",
	}[remedy.Setting]
}

func (j *toolJob) help(c subcommand) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Usage: %s\n\nThis is profconv, answering as %s.\n\nFlags:\n%s\nNot supported:\n",
		strings.TrimSpace(j.name+" [flags] "+c.arguments), j.tool.Name, j.flags.Usage())
	for _, refusal := range j.flags.Refusals() {
		fmt.Fprintf(&text, "  %s\n      %s\n", strings.Join(refusal.Flags, ", "), refusal.Reason)
	}
	text.WriteString(`
Environment:
  PROFCONV_FOR           the compiler to write for, such as clang-16, gcc-12 or rustc
  PROFCONV_SKIP_DAMAGED  1 leaves out damaged inputs
`)
	return text.String()
}

func declareHelp(flags *toolflags.Set, names string) {
	flags.BoolFunc(names, "", func(bool) error { return toolflags.ErrHelp })
	flags.BoolFunc("version", "print the version", func(bool) error { return toolflags.ErrVersion })
}

func declareLLVMFlags(flags *toolflags.Set) {
	declareHelp(flags, "help h help-hidden help-list help-list-hidden")
	flags.Bool(new(bool), "color", "has no effect, as messages have no colours")
	flags.Refuse("print-options print-all-options", "LLVM's own options do not exist here")
}
