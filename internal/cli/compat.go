package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/cli/compat/peerflags"
	"github.com/profconv/profconv/internal/textio"
)

// imitatedRelease is the LLVM whose flags and layouts the front ends have.
const imitatedRelease = 22

// frontEnd is another tool as which profconv answers.
type frontEnd struct {
	name, arguments, purpose string
	// google says that the tool parses its flags with gflags, and is no part of LLVM.
	google   bool
	commands []peerCommand
}

// peerCommand is a subcommand of a front end, or with no name the front end itself.
type peerCommand struct {
	name, arguments string
	setup           func(*peerJob) action
}

func frontEnds() []frontEnd {
	return []frontEnd{
		{name: "llvm-profdata", arguments: "COMMAND", purpose: "merge, show and overlap", commands: []peerCommand{
			{"merge", "INPUT...", setUpPeerMerge}, {"show", "INPUT", setUpPeerShow}, {"overlap", "BASE TEST", setUpPeerOverlap},
		}},
		{name: "llvm-profgen", purpose: "a recording to a profile for clang", commands: []peerCommand{{setup: setUpProfgen}}},
		{name: "create_llvm_prof", purpose: "a recording to a profile for clang", google: true, commands: []peerCommand{{setup: setUpCreateLLVMProf}}},
		{name: "create_gcov", purpose: "a recording to a profile for GCC", google: true, commands: []peerCommand{{setup: setUpCreateGcov}}},
	}
}

// findFrontEnd recognises names such as llvm-profdata, llvm-profdata-19.1 and aarch64-linux-gnu-llvm-profdata.exe.
// The release is that of the suffix, or zero.
func findFrontEnd(program string) (tool frontEnd, release int, found bool) {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(program)), ".exe")
	for _, tool := range frontEnds() {
		prefix, suffix, found := strings.Cut(name, tool.name)
		if suffix = strings.TrimPrefix(suffix, "-"); found && (prefix == "" || strings.HasSuffix(prefix, "-")) && strings.Trim(suffix, "0123456789.") == "" {
			major, _, _ := strings.Cut(suffix, ".")
			release, _ = strconv.Atoi(major)
			return tool, release, true
		}
	}
	return frontEnd{}, 0, false
}

// answer runs a front end. Its error is never one of usage, as the peers end with 1 after any.
func (f frontEnd) answer(ctx context.Context, release int, args []string) error {
	switch err := f.dispatch(ctx, release, args); {
	case errors.Is(err, peerflags.ErrVersion):
		return printText(f.version(release))
	case err != nil:
		return errors.New(f.reword(err.Error()))
	}
	return nil
}

func (f frontEnd) dispatch(ctx context.Context, release int, args []string) error {
	args, err := peerflags.Expand(args, f.google)
	if err != nil {
		return err
	}
	c := f.commands[0]
	if c.name != "" {
		i := slices.IndexFunc(f.commands, func(c peerCommand) bool { return len(args) > 0 && c.name == args[0] })
		if i < 0 {
			return f.withoutCommand(args)
		}
		c, args = f.commands[i], args[1:]
	}
	j, run := f.prepare(c)
	j.release = release
	switch args, err = j.flags.Parse(args); {
	case errors.Is(err, peerflags.ErrHelp):
		return printText(j.help(c))
	case err != nil:
		return fmt.Errorf("%w; see %s --help", err, j.name)
	case c.arguments == "" && len(args) > 0:
		return fmt.Errorf("%s takes only flags, and %s is none; a flag that is true or false needs = before its value", j.name, textio.Excerpt(args[0]))
	}
	err = run(ctx, args)
	printSummary(os.Stderr, &converters.Result{Warnings: j.warnings}, true)
	return err
}

func (f frontEnd) prepare(c peerCommand) (*peerJob, action) {
	j := &peerJob{tool: f, name: strings.TrimSpace(f.name + " " + c.name), flags: &peerflags.Set{Google: f.google}}
	run := c.setup(j)
	if f.google {
		j.declareGoogleFlags()
	} else {
		declareLLVMFlags(j.flags)
	}
	return j, run
}

func (f frontEnd) withoutCommand(args []string) error {
	var flags peerflags.Set
	declareLLVMFlags(&flags)
	switch args, err := flags.Parse(args[:min(len(args), 1)]); {
	case errors.Is(err, peerflags.ErrHelp):
		var text strings.Builder
		for _, c := range f.commands {
			fmt.Fprintf(&text, "Usage: %s %s [flags] %s\n", f.name, c.name, c.arguments)
		}
		return printText(text.String() + "\nThis is profconv. Each command lists its flags with --help.\n")
	case errors.Is(err, peerflags.ErrVersion):
		return err
	case len(args) == 0:
		return errors.New("name a command first: merge, show or overlap")
	case args[0] == "order":
		return fmt.Errorf("order: %w", peerflags.Refused(noOrder))
	default:
		return fmt.Errorf("there is no command %s; choose from merge, show, overlap", textio.Excerpt(args[0]))
	}
}

const noOrder = "profconv does not order functions; LLVM's own tool reads the traces that it merges"

// version starts with the words that callers search for.
func (f frontEnd) version(release int) string {
	own := fmt.Sprintf("profconv %s, answering as %s\n", version(), f.name)
	if f.google {
		return own
	}
	return fmt.Sprintf("LLVM version %d.1.0 compatible\n  %s", cmp.Or(release, imitatedRelease), own)
}

// reword makes the remedies in a message name what this tool takes.
func (f frontEnd) reword(message string) string {
	// The first pair that fits is taken.
	pairs := []string{
		"leave out --to, and --for picks the format", "check PROFCONV_FOR", "leave out the option version", "leave out -gcov_version",
		"add --for ", "set PROFCONV_FOR=", "--format", "--format", "--for", "PROFCONV_FOR", "--skip-damaged", "PROFCONV_SKIP_DAMAGED=1",
	}
	if f.name == "llvm-profdata" {
		pairs = append(pairs, "with --binary-file", "with --binary-file", "with --binary", "with --debug-info or --binary-file", "larger size=", "larger limit")
	}
	return strings.NewReplacer(pairs...).Replace(message)
}

func (j *peerJob) help(c peerCommand) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Usage: %s\n\nThis is profconv, answering as %s.\n\nFlags:\n%s\nNot supported:\n",
		strings.TrimSpace(j.name+" [flags] "+c.arguments), j.tool.name, j.flags.Usage())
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

func declareHelp(flags *peerflags.Set, names string) {
	flags.BoolFunc(names, "", func(bool) error { return peerflags.ErrHelp })
	flags.BoolFunc("version", "print the version", func(bool) error { return peerflags.ErrVersion })
}

func declareLLVMFlags(flags *peerflags.Set) {
	declareHelp(flags, "help h help-hidden help-list help-list-hidden")
	flags.Refuse("color", "messages have no colours")
	flags.Refuse("print-options print-all-options", "LLVM's own options do not exist here")
}

// messageWriter rewords what is printed for a front end.
type messageWriter struct {
	io.Writer
	tool frontEnd
}

func (w messageWriter) Write(line []byte) (int, error) {
	_, err := io.WriteString(w.Writer, w.tool.reword(string(line)))
	return len(line), err
}

func (f frontEnd) messages() io.Writer { return messageWriter{os.Stderr, f} }
