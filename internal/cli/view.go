package cli

import (
	"io"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/internal/cli/runner"
	"github.com/profconv/profconv/internal/report/inspect"
	"github.com/profconv/profconv/plugins"
)

// viewFlags are the flags of every command that describes profiles.
type viewFlags struct {
	options inspect.Options
	asJSON  bool
}

func (v *viewFlags) declare(flags *pflag.FlagSet) {
	flags.BoolVar(&v.asJSON, "json", false, "print JSON")
	flags.IntVar(&v.options.Top, "top", 10, "list at most `N` functions; 0 lists all")
	flags.BoolVar(&v.options.Demangle, "demangle", false, "write C++ and Rust names as in the source")
}

func (v *viewFlags) validate() error {
	if v.options.Top < 0 {
		return plugins.Usagef("--top cannot be negative; 0 lists all")
	}
	return nil
}

func (v *viewFlags) print(view interface{ Print(io.Writer) error }) error {
	if v.asJSON {
		return runner.PrintJSON(view)
	}
	return runner.Print(view.Print)
}
