package runner

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// Inputs are the ways to name inputs besides arguments.
type Inputs struct {
	Weighted, Lists []string
	// WholeWeights refuses fractions, as LLVM's tools do.
	WholeWeights bool
}

// Declare adds the flags.
func (f *Inputs) Declare(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.Weighted, "weighted-input", nil, "an input whose counts are multiplied, as `W,FILE`; W may be a fraction such as 0.8; repeatable")
	flags.StringArrayVarP(&f.Lists, "input-files", "f", nil, "read inputs from `LIST`, one FILE or W,FILE on each line; - is standard input")
}

// PlainInputs gives each path the weight 1.
func PlainInputs(paths []string) []converters.Input {
	var inputs []converters.Input
	for _, path := range paths {
		inputs = append(inputs, converters.Input{Path: path})
	}
	return inputs
}

// Collect returns the inputs of the arguments and of the flags.
func (f *Inputs) Collect(args []string) ([]converters.Input, error) {
	inputs := PlainInputs(args)
	for _, text := range f.Weighted {
		input, err := f.parseWeighted(text)
		if err != nil {
			return nil, plugins.Usagef("--weighted-input: %v", err)
		}
		inputs = append(inputs, input)
	}
	for _, list := range f.Lists {
		if list == "-" && slices.Contains(args, "-") {
			return nil, plugins.Usagef("standard input cannot be both the list of inputs and an input")
		}
		listed, err := f.readList(list)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", list, err)
		}
		if len(listed) == 0 && len(inputs) == 0 && len(f.Lists) == 1 {
			return nil, fmt.Errorf("%s: the list names no input; check that the profiled program wrote its files", list)
		}
		inputs = append(inputs, listed...)
	}
	return inputs, nil
}

func (f *Inputs) parseWeighted(text string) (converters.Input, error) {
	number, path, _ := strings.Cut(text, ",")
	factor, ok := weight.ParseFactor(strings.TrimSpace(number))
	switch path = strings.TrimSpace(path); {
	case ok && path != "" && (factor.Whole() || !f.WholeWeights):
		return converters.Input{Path: path, Weight: factor.Numerator, Divisor: factor.Denominator}, nil
	case f.WholeWeights:
		return converters.Input{}, fmt.Errorf("%s is not N,FILE with a whole weight of at least 1", textio.Excerpt(text))
	}
	return converters.Input{}, fmt.Errorf("%s is not N,FILE with a weight above 0, such as 3 or 0.8, of at most 19 digits", textio.Excerpt(text))
}

func (f *Inputs) readList(path string) ([]converters.Input, error) {
	var r io.Reader = os.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, fileio.Cause(err)
		}
		defer file.Close()
		r = file
	}
	var inputs []converters.Input
	lines := textio.NewScanner(r)
	for lines.Scan() {
		line := strings.TrimSpace(string(lines.Line()))
		if line == "" || line[0] == '#' {
			continue
		}
		input, err := f.parseListed(line)
		if err != nil {
			return nil, lines.Errorf("%w", err)
		}
		inputs = append(inputs, input)
	}
	return inputs, fileio.Cause(lines.Err())
}

// parseListed takes a comma for part of the path unless a number stands before it.
func (f *Inputs) parseListed(line string) (converters.Input, error) {
	number, _, hasComma := strings.Cut(line, ",")
	if !hasComma || strings.Trim(number, "0123456789+-. \t") != "" {
		return converters.Input{Path: line}, nil
	}
	if _, err := os.Stat(line); err == nil {
		return converters.Input{}, fmt.Errorf("%s may be a file or a weight and a file; put 1, or ./ before it", textio.Excerpt(line))
	}
	return f.parseWeighted(line)
}
