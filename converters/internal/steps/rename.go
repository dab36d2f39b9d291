package steps

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func renameStep() plugins.Plugin {
	return plugins.Plugin{
		Name: "rename", Doc: "rename functions everywhere, call targets included",
		Options: []plugins.Option{{Name: "file", Kind: plugins.Text, Use: plugins.ReadsFile, Doc: "a file with an old and a new name on each line"}},
		Check:   checkRename, Needs: namedParts(), Transform: transform(rename),
	}
}

func checkRename(env *plugins.Env, _ plugins.Role) error {
	path := env.Options["file"]
	if path == "" {
		return plugins.Usagef("give file=FILE, with an old and a new name on each line")
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil // a pipe can be read only once
	}
	_, err := loadRenames(path)
	return err
}

func loadRenames(path string) (map[string]string, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, fileio.Cause(err))
	}
	defer f.Close()
	table, err := readRenames(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return table, nil
}

func rename(env *plugins.Env, m *symbolmap.Map) error {
	path := env.Options["file"]
	table, err := loadRenames(path)
	if err != nil {
		return err
	}
	// A profile with hashed names stays one.
	hashed := make(map[string]string, len(table))
	for from, to := range table {
		hashed[symbolmap.NameOfGUID(symbolmap.GUID(from))] = symbolmap.NameOfGUID(symbolmap.GUID(to))
	}
	renamed := renameAll(env, m, "rename", func(name string) string {
		if to, found := table[name]; found {
			return to
		}
		if to, found := hashed[name]; found {
			return to
		}
		return name
	})
	if renamed == 0 {
		env.Warnf("nothing-renamed", 1, "%s changes no name of the profile; write names as profconv show prints them, mangled", path)
	}
	return nil
}

// readRenames splits a line at tabs if it has any, so that names may hold spaces.
func readRenames(r io.Reader) (map[string]string, error) {
	table := map[string]string{}
	lines := textio.NewScanner(r)
	for lines.Scan() {
		line := strings.TrimSpace(string(lines.Line()))
		if line == "" || line[0] == '#' {
			continue
		}
		separator := ' '
		if strings.Contains(line, "\t") {
			separator = '\t'
		}
		pair := strings.FieldsFunc(line, func(r rune) bool { return r == separator })
		if strings.ContainsAny(line, "\x00\x1b") {
			return nil, lines.Errorf("%s holds a NUL byte or a terminal's colour code; save the file as plain text", textio.Excerpt(line))
		}
		if len(pair) != 2 {
			return nil, lines.Errorf("%s is not an old and a new name; put a space between them, or a tab if a name holds spaces", textio.Excerpt(line))
		}
		from, to := strings.TrimSpace(pair[0]), strings.TrimSpace(pair[1])
		if earlier, found := table[from]; found && earlier != to {
			return nil, lines.Errorf("%s is already renamed to %s; remove one of the lines", textio.Excerpt(from), textio.Excerpt(earlier))
		}
		table[from] = to
	}
	return table, fileio.Cause(lines.Err())
}

// renameAll reports and returns the number of distinct names that it changed.
func renameAll(env *plugins.Env, m *symbolmap.Map, step string, rename func(string) string) int {
	changed := map[string]bool{}
	watched := func(name string) string {
		renamed := rename(name)
		if renamed != name {
			changed[name] = true
		}
		return renamed
	}
	before := takeCensus(m)
	m.Rename(watched)
	env.Notef("%s: changed %s, which leaves %s from %s", step, textio.Plural(len(changed), "name"),
		textio.Plural(takeCensus(m).number, before.noun), textio.Number(before.number))
	return len(changed)
}
