package symtab

import (
	"context"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
)

func TestFilesInASupplementThatIsFoundByBuildID(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the system's linker does not make ELF")
	}
	dir := t.TempDir()
	testenv.Shell(t, dir, `printf '#include <stdio.h>\nint main(void) { FILE *f = stdout; return fputs("x", f); }\n' >program.c
		gcc -gdwarf-4 program.c -o app; cp app twin; dwz -m shared.debug -M gone.debug app twin`, "gcc", "dwz")
	p, err := program.Open(plugins.Binary{Path: filepath.Join(dir, "app")}, program.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	table, env := New(p.Symbols), &plugins.Env{}
	all := func(int) bool { return true }
	if _, err := table.Files(t.Context(), env, p, all); err == nil || !strings.Contains(err.Error(), "needs the supplementary debug file") {
		t.Fatalf("without the supplement, got the error %v", err)
	}
	env.Locate = func(context.Context, plugins.BinaryQuery) (plugins.Binary, error) {
		return plugins.Binary{DebugPath: filepath.Join(dir, "shared.debug")}, nil
	}
	if files, err := table.Files(t.Context(), env, p, all); err != nil || files[table.Named("main")[0]] != "program.c" {
		t.Errorf("got %q, %v", files, err)
	}
}
