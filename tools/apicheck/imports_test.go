package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

const modulePrefix = "github.com/profconv/profconv/"

// The layers under internal, each with those that it rests on.
const (
	base     = "symbolmap internal/cursor internal/fileio internal/inflate internal/list internal/parallel internal/textio"
	contract = base + " plugins"
	binary   = contract + " internal/binary/... internal/output"
	shared   = binary + " internal/mix internal/compiler internal/profile/... internal/llvm/... internal/recorded/... internal/refresh internal/contexts internal/harness"
	protocol = " internal/protocol/..."
	report   = " internal/report/..."
)

// mayImport is the table of docs/architecture.md. A name stands for a package, or with /... for those below it too.
// The first row that fits a package applies to it.
var mayImport = []struct{ packages, allowed string }{
	{"symbolmap", ""},
	{"internal/cursor internal/fileio internal/inflate internal/list internal/parallel internal/textio", base},
	{"internal/mix", "symbolmap"},
	{"plugins", "symbolmap internal/parallel internal/mix"},
	{"internal/compiler", contract},
	{"internal/binary/... internal/output", binary},
	{"internal/profile/...", base + " internal/profile/..."},
	{"internal/llvm/...", binary + " internal/llvm/..."},
	{"internal/recorded/...", binary + " internal/profile/... internal/recorded/..."},
	{"internal/refresh", binary + " internal/profile/..."},
	{"internal/contexts", binary + " internal/profile/... internal/llvm/... internal/recorded/..."},
	{"internal/harness", contract},
	{"internal/stage", shared},
	{"internal/protocol/...", contract + " internal/harness" + protocol},
	{"internal/report/...", shared + report},
	{"internal/testing/...", shared + protocol + report + " internal/testing/..."},
	{"plugins/...", shared + protocol},
	{"formats/internal/perftest", shared + " internal/testing/... formats/internal/..."},
	{"formats/...", shared + protocol + report + " formats/internal/..."},
	{"converters/...", shared + protocol + " internal/stage converters/internal/..."},
	{"internal/cli/runner", shared + " plugins/... formats converters"},
	{"internal/cli/compat/...", shared + report + " plugins/... formats converters internal/cli/runner internal/cli/compat/..."},
	{"internal/cli", shared + report + " internal/stage plugins/... formats converters internal/cli/runner internal/cli/compat/..."},
	{"cmd/profconv", "internal/cli"},
	{"examples/...", "symbolmap plugins/... formats converters"},
	{"bench tools/...", "symbolmap plugins/... formats converters internal/..."},
}

// onlyFor names packages that few may import, whatever mayImport says.
var onlyFor = map[string]string{
	"internal/cli/...":         "internal/cli/... cmd/profconv tools/...",
	"github.com/spf13/pflag":   "internal/cli/...",
	"github.com/golang/glog":   "internal/cli/...",
	"internal/testing/testenv": "",
	"C":                        "",
}

func fits(path, names string) bool {
	return slices.ContainsFunc(strings.Fields(names), func(name string) bool {
		folder, below := strings.CutSuffix(name, "/...")
		return path == folder || below && strings.HasPrefix(path, folder+"/")
	})
}

func isAllowed(importer, imported string) bool {
	imported, ours := strings.CutPrefix(imported, modulePrefix)
	for names, importers := range onlyFor {
		if fits(imported, names) && !fits(importer, importers) {
			return false
		}
	}
	if !ours {
		host, _, _ := strings.Cut(imported, "/")
		return !strings.Contains(host, ".") || !fits(importer, "symbolmap plugins cmd/profconv")
	}
	for _, rule := range mayImport {
		if fits(importer, rule.packages) {
			return fits(imported, rule.allowed)
		}
	}
	return false
}

// TestImports leaves out the imports of tests, which may use whatever they need.
func TestImports(t *testing.T) {
	for _, system := range []string{"linux", "darwin", "windows"} {
		t.Setenv("GOOS", system)
		t.Setenv("CGO_ENABLED", "1") // else files that use cgo are not seen
		packages, err := goPackages(t.Context(), testenv.Path())
		if err != nil {
			t.Fatal(err)
		}
		var public []string
		for _, p := range packages {
			name, ours := strings.CutPrefix(p.ImportPath, modulePrefix)
			if p.isPublic() {
				public = append(public, name)
			}
			for _, imported := range p.Imports {
				if ours && !isAllowed(name, imported) {
					t.Errorf("%s may not import %s (on %s)", name, imported, system)
				}
			}
		}
		slices.Sort(public)
		if got, want := strings.Join(public, " "), "converters formats plugins plugins/host plugins/serve symbolmap"; got != want {
			t.Errorf("the public packages are %s, want %s", got, want)
		}
	}
}

func TestImportRulesRefuse(t *testing.T) {
	for _, pair := range [][2]string{
		{"symbolmap", modulePrefix + "internal/cursor"}, {"symbolmap", "golang.org/x/sync/errgroup"},
		{"plugins", modulePrefix + "internal/textio"}, {"plugins/host", modulePrefix + "formats"},
		{"formats/internal/perf", modulePrefix + "converters"}, {"converters", modulePrefix + "formats"},
		{"converters", modulePrefix + "internal/cli"}, {"internal/binary/dwarf", modulePrefix + "converters"},
		{"converters", "github.com/golang/glog"}, {"cmd/profconv", modulePrefix + "converters"},
		{"internal/binary/insn", "C"}, {"unknown", modulePrefix + "symbolmap"}, {"internal/unknown", modulePrefix + "symbolmap"},
		{"internal/binary/dwarf", modulePrefix + "internal/recorded/counts"}, {"internal/report/check", modulePrefix + "internal/protocol/wire"},
		{"internal/cli/compat", modulePrefix + "internal/cli"}, {"converters", modulePrefix + "internal/testing/maptest"},
	} {
		if isAllowed(pair[0], pair[1]) {
			t.Errorf("%s may import %s", pair[0], pair[1])
		}
	}
}
