package samplebinary

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// symbolList returns the sorted names that the options ask for.
func symbolList(env *plugins.Env, samples *symbolmap.Samples) ([]string, error) {
	var names []string
	if env.Options.Flag("symbol-list") {
		names = samples.Listed()
	}
	path := env.Options["symbol-list-file"]
	if path == "" {
		return names, nil
	}
	more, err := readNameList(path)
	if err == nil && len(more) == 0 {
		err = errors.New("it holds no name; list the binary's functions in it, one a line, or leave out the option")
	}
	if err != nil {
		return nil, fmt.Errorf("the symbol list %s: %w", path, err)
	}
	names = append(names, more...)
	slices.Sort(names)
	return slices.Compact(names), nil
}

func readNameList(path string) (names []string, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fileio.Cause(err)
	}
	defer f.Close()
	lines := textio.NewScanner(f)
	for lines.Scan() {
		name := bytes.TrimLeft(lines.Line(), " \t")
		if bytes.IndexByte(name, 0) >= 0 {
			return nil, lines.Errorf("it holds a NUL byte; give a text file with one name a line")
		}
		if name[0] != '#' {
			names = append(names, string(name))
		}
	}
	return names, fileio.Cause(lines.Err())
}
