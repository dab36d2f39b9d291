package cli

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// inputFlags are the ways to name inputs besides arguments.
type inputFlags struct {
	weighted, lists []string
}

func (f *inputFlags) declare(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.weighted, "weighted-input", nil, "an input whose counts are multiplied, as `N,FILE`; repeatable")
	flags.StringArrayVarP(&f.lists, "input-files", "f", nil, "read inputs from `LIST`, one FILE or N,FILE on each line; - is standard input")
}

func plainInputs(paths []string) []converters.Input {
	var inputs []converters.Input
	for _, path := range paths {
		inputs = append(inputs, converters.Input{Path: path})
	}
	return inputs
}

func (f *inputFlags) collect(args []string) ([]converters.Input, error) {
	inputs := plainInputs(args)
	for _, text := range f.weighted {
		input, err := parseWeighted(text)
		if err != nil {
			return nil, plugins.Usagef("--weighted-input: %v", err)
		}
		inputs = append(inputs, input)
	}
	for _, list := range f.lists {
		if list == "-" && slices.Contains(args, "-") {
			return nil, plugins.Usagef("standard input cannot be both the list of inputs and an input")
		}
		listed, err := readInputList(list)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", list, err)
		}
		if len(listed) == 0 && len(inputs) == 0 && len(f.lists) == 1 {
			return nil, fmt.Errorf("%s: the list names no input; check that the profiled program wrote its files", list)
		}
		inputs = append(inputs, listed...)
	}
	return inputs, nil
}

func parseWeighted(text string) (converters.Input, error) {
	number, path, _ := strings.Cut(text, ",")
	weight, err := strconv.ParseUint(strings.TrimSpace(number), 10, 64)
	if path = strings.TrimSpace(path); err != nil || weight == 0 || path == "" {
		return converters.Input{}, fmt.Errorf("%s is not N,FILE with a whole weight of at least 1", textio.Excerpt(text))
	}
	return converters.Input{Path: path, Weight: weight}, nil
}

func readInputList(path string) ([]converters.Input, error) {
	var r io.Reader = os.Stdin
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return nil, fileio.Cause(err)
		}
		defer f.Close()
		r = f
	}
	var inputs []converters.Input
	lines := textio.NewScanner(r)
	for lines.Scan() {
		line := strings.TrimSpace(string(lines.Line()))
		if line == "" || line[0] == '#' {
			continue
		}
		input, err := parseListed(line)
		if err != nil {
			return nil, lines.Errorf("%w", err)
		}
		inputs = append(inputs, input)
	}
	return inputs, fileio.Cause(lines.Err())
}

// parseListed takes a comma for part of the path unless a number stands before it.
func parseListed(line string) (converters.Input, error) {
	number, _, hasComma := strings.Cut(line, ",")
	if !hasComma || strings.Trim(number, "0123456789+-. \t") != "" {
		return converters.Input{Path: line}, nil
	}
	if _, err := os.Stat(line); err == nil {
		return converters.Input{}, fmt.Errorf("%s may be a file or a weight and a file; put 1, or ./ before it", textio.Excerpt(line))
	}
	return parseWeighted(line)
}
