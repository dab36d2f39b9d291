// Package cli is the command line. Every command builds one converters.Job and runs it.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/internal/cli/compat"
	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
)

// The exit statuses.
const (
	exitOK = iota
	exitFailure
	exitUsage
)

// command is a subcommand. Its setup declares the flags, and returns what to run once they are parsed.
type command struct {
	name, alias string
	arguments   string
	purpose     string
	examples    string
	setup       func(*pflag.FlagSet) action
}

type action func(ctx context.Context, args []string) error

// Main runs the program with the arguments of the process, and returns its exit status.
func Main(args []string) int {
	runner.DelayFirstCollection()
	ctx, stop := watchSignals()
	defer stop()
	err := parallel.Guard(func() error { return start(ctx, args) })
	if err == nil {
		return exitOK
	}
	fmt.Fprintf(os.Stderr, "profconv: error: %s\n", runner.PrintableLines(err.Error()))
	if errors.Is(err, plugins.ErrUsage) {
		return exitUsage
	}
	return exitFailure
}

// watchSignals lets an interrupted run clean up. It ends one that is blocked, as on a read of standard input.
func watchSignals() (context.Context, func()) {
	const grace = 3 * time.Second
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A closed pipe is then an error of the write, with a message.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	live := &fileio.Live{Recognises: isPerfStream}
	go func() {
		awaitStop(signals, live)
		cancel(interruption{})
		select {
		case <-signals:
		case <-time.After(grace):
		}
		fileio.RemoveUnfinished()
		fmt.Fprintln(os.Stderr, "profconv: error:", interruption{})
		os.Exit(exitFailure)
	}()
	return live.Attach(ctx), func() { signal.Stop(signals) }
}

type interruption struct{}

func (interruption) Error() string        { return "interrupted; the old output, if any, is unchanged" }
func (interruption) Is(target error) bool { return target == context.Canceled }

// start lets the program's name decide, as it may be a link that stands in for another tool.
func start(ctx context.Context, args []string) error {
	if tool, release, found := compat.Find(args[0]); found {
		return tool.Answer(ctx, release, args[1:])
	}
	return dispatch(ctx, args[1:])
}

func dispatch(ctx context.Context, args []string) error {
	if len(args) == 0 {
		fmt.Fprint(os.Stderr, overview())
		return plugins.Usagef("name a command")
	}
	name, args := args[0], args[1:]
	switch name {
	case "--version", "version":
		return runner.PrintText("profconv " + runner.Version() + "\n")
	case taskCommand:
		return runTask(ctx, args)
	case "--help", "-h", "help":
		if len(args) == 0 {
			return runner.PrintText(overview())
		}
		name, args = args[0], []string{"--help"}
	}
	if tool, release, found := compat.Find(name); found {
		return tool.Answer(ctx, release, args)
	}
	all := commands()
	i := slices.IndexFunc(all, func(c command) bool { return c.name == name || c.alias == name && name != "" })
	if i < 0 {
		var names []string
		for _, c := range all {
			names = append(names, c.name)
		}
		return plugins.Usagef("there is no command %q; choose from %s", name, strings.Join(names, ", "))
	}
	c := all[i]
	flags, run := c.flags()
	switch err := flags.Parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		return runner.PrintText(c.help(flags))
	case err != nil:
		return plugins.Usagef("%v; see profconv %s --help", err, c.name)
	}
	return run(ctx, flags.Args())
}

func (c command) flags() (*pflag.FlagSet, action) {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SortFlags, flags.Usage = false, func() {}
	flags.SetOutput(io.Discard)
	return flags, c.setup(flags)
}
