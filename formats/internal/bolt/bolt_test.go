package bolt_test

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// The comments give the addresses.
const source = `
.type f, @function
f:	test %eax, %eax # 1000
	jz 1f           # 1002
	call g          # 1004
1:	nop             # 1009
	call g          # 100a
.size f, .-f
.type g, @function
g:	ret             # 100f
.size g, .-g
`

func TestWrite(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "f.s"), []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	testenv.Shell(t, dir, "clang-22 --target=x86_64-linux-gnu -fuse-ld=lld -nostdlib -shared -Wl,-Ttext=0x1000 f.s -o f", "clang-22", "ld.lld-22")
	type branch = symbolmap.Branch
	for name, test := range map[string]struct {
		fill func(*symbolmap.Binary)
		want string
	}{
		"a return continues its call, and a callback does not": {func(b *symbolmap.Binary) {
			b.AddRange(symbolmap.Range{First: 0x1000, Last: 0x1004}, 7)
			b.AddBranch(branch{From: 0x1002, To: 0x1009}, 3)
			b.AddMispredicted(branch{From: 0x1002, To: 0x1009}, 2)
			b.AddBranch(branch{From: 0x100f, To: 0x1009}, 7)
			b.AddBranch(branch{From: symbolmap.External, To: 0x1009}, 4)
			b.AddBranch(branch{From: symbolmap.External, To: 0x100f}, 5)
		}, "B 1002 1009 3 2,B 100f 1009 7 0,B X:0 1009 4 0,B X:0 100f 5 0,F 1000 1004 7,F 1004 1009 7,F 1004 1009 4,"},
		"lone branches fall through as often as they are not taken": {func(b *symbolmap.Binary) {
			b.AddBranch(branch{From: 0x1002, To: 0x1009}, 3)
			b.AddBranch(branch{From: symbolmap.External, To: 0x1000}, 10)
		}, "F 1002 1004 7,"},
		"branches that were sampled when not taken": {func(b *symbolmap.Binary) {
			b.AddBranch(branch{From: 0x1002, To: 0x1009}, 3)
			b.AddBranch(branch{From: symbolmap.External, To: 0x1000}, 10)
			b.AddNotTaken(0x1002, 6)
		}, "F 1002 1004 6,"},
		"counts beyond 63 bits": {func(b *symbolmap.Binary) {
			b.AddRange(symbolmap.Range{First: 0x1000, Last: 0x1002}, 1)
			b.AddRange(symbolmap.Range{First: 0x1000, Last: 0x1004}, math.MaxUint64)
		}, fmt.Sprintf("F 1000 1002 1,F 1000 1004 %d,", uint64(math.MaxUint64)>>3)},
	} {
		reader := plugins.Plugin{Name: "made", Read: func(context.Context, *plugins.Env, []plugins.Input) (*symbolmap.Map, error) {
			var m symbolmap.Map
			test.fill(m.Addresses.Binary(symbolmap.BinaryID{Origin: symbolmap.AddressZero}))
			return &m, nil
		}}
		var out strings.Builder
		_, err := converters.Run(t.Context(), converters.Job{
			Plugins: append(formats.Builtin(), reader), From: "made", Inputs: []converters.Input{{Path: filepath.Join(dir, "f.s")}},
			Binaries: []string{filepath.Join(dir, "f")}, To: "bolt", Output: "-", Stdout: &out,
		})
		if got := strings.ReplaceAll(out.String(), "\n", ","); err != nil || !strings.HasSuffix(got, test.want) {
			t.Errorf("%s: got %s, %v, want at the end %s", name, got, err, test.want)
		}
	}
}
