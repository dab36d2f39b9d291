package locate

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const (
	appID   = "aa11223344556677889900112233445566778899"
	otherID = "bb11223344556677889900112233445566778899"
	shortID = "cc11223344556677"
	byID    = "/.build-id/aa/11223344556677889900112233445566778899"
)

type (
	elf   = testenv.FakeELF
	files = map[string]elf
	query = plugins.BinaryQuery
)

var (
	whole      = elf{BuildID: appID, Code: true, DWARF: true}
	debug      = elf{BuildID: appID, DWARF: true}
	stripped   = elf{BuildID: appID, Code: true}
	linked     = elf{BuildID: appID, Code: true, LinkName: "app.debug", LinkTarget: &debug}
	other      = elf{BuildID: otherID, Code: true, DWARF: true}
	supplement = elf{BuildID: otherID, Relocatable: true}

	ranApp = query{BuildID: appID, Path: "$ROOT/app", NeedsCode: true}

	wholeNoID  = elf{Code: true, DWARF: true}
	debugNoID  = elf{DWARF: true}
	linkedNoID = elf{Code: true, LinkName: "app.debug", LinkTarget: &debugNoID}
)

// recorder gathers the codes of warnings.
type recorder struct {
	lock  sync.Mutex
	codes []string
}

func newLocator(t *testing.T, config Config) (*Locator, *recorder) {
	t.Helper()
	r := &recorder{}
	l, err := New(config, &plugins.Env{Report: func(m plugins.Message) {
		r.lock.Lock()
		defer r.lock.Unlock()
		if m.Kind == plugins.WarningMessage {
			r.codes = append(r.codes, m.Key)
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	l.system = "system"
	l.cache = "cache"
	return l, r
}

// describe gives the names of the files, then how they were found.
func describe(b plugins.Binary, root string) string {
	root += string(filepath.Separator)
	text := strings.TrimPrefix(b.Path, root) + " " + strings.TrimPrefix(b.DebugPath, root)
	if b.InPlace {
		text += " in place"
	}
	if b.ByName {
		text += " by name"
	}
	return filepath.ToSlash(text)
}

// In these tests $ROOT is the working folder.
var searches = map[string]struct {
	files           files
	binary, folders string
	query           query
	// want is what describe gives, or else the error holds wantError.
	want, wantError, warning string
}{
	"a renamed copy":    {files: files{"x": whole, "app": other}, binary: "app x", query: query{BuildID: appID, Path: "/bin/app"}, want: "x x"},
	"another build":     {files: files{"app": other}, binary: "app", query: query{BuildID: appID, Path: "/bin/app"}, wantError: "--binary gives only app (build id " + otherID},
	"an id in capitals": {files: files{"x": whole}, binary: "x", query: query{BuildID: strings.ToUpper(appID)}, want: "x x"},

	"a query with no id":   {files: files{"app": whole, "lib": other}, binary: "lib app", query: query{Path: `C:\bin\app (deleted)`}, want: "app app by name"},
	"a file with no id":    {files: files{"app": wholeNoID}, binary: "app", query: query{BuildID: appID, Path: "/bin/app"}, want: "app app by name", warning: "paired-by-name"},
	"id before name":       {files: files{"app": wholeNoID, "x": whole}, binary: "app x", query: query{BuildID: appID, Path: "/bin/app"}, want: "x x"},
	"no id, no name":       {files: files{"x": wholeNoID}, binary: "x", query: query{BuildID: appID}, wantError: "x (no build id)"},
	"two of one name":      {files: files{"a/app": whole, "b/app": other}, binary: "a/app b/app", query: query{Path: "/bin/app"}, wantError: "could be any of"},
	"the path decides":     {files: files{"a/app": whole, "b/app": other}, binary: "a/app b/app", query: query{Path: "$ROOT/b/app"}, want: "b/app b/app"},
	"a copy of what ran":   {files: files{"app": whole, "x": whole}, binary: "x", query: query{Path: "$ROOT/app"}, want: "x x"},
	"a copy with no id":    {files: files{"app": wholeNoID, "x": wholeNoID}, binary: "x", query: query{Path: "$ROOT/app"}, want: "x x"},
	"no copy":              {files: files{"app": wholeNoID, "x": {Code: true, Filler: "x"}}, binary: "x", query: query{Path: "$ROOT/app"}, wantError: "gives only x"},
	"its debug file":       {files: files{"app": stripped, "x": debug}, binary: "x", query: query{Path: "$ROOT/app", NeedsCode: true}, want: "app x"},
	"a copy before a name": {files: files{"app": whole, "x": whole, "a/app": other}, binary: "a/app x", query: query{Path: "$ROOT/app"}, want: "x x"},
	"the kernel":           {files: files{"vmlinux-6.1": whole, "x": other}, binary: "x vmlinux-6.1", query: query{Path: "[kernel.kallsyms]_text"}, want: "vmlinux-6.1 vmlinux-6.1 by name"},

	"the only one":            {files: files{"app": wholeNoID}, binary: "app ./app", want: "app app"},
	"only one, in parts":      {files: files{"d": debug, "s": stripped, "dwz": supplement}, binary: "d dwz s", want: "s d"},
	"only one, linked by CRC": {files: files{"d": debugNoID, "s": linkedNoID}, binary: "d s", want: "s d"},
	"not the only one":        {files: files{"a": whole, "b": other}, binary: "a b", wantError: "could be any of"},
	"none at all":             {wantError: "give it with --binary"},
	"whole before parts":      {files: files{"d": debug, "s": stripped, "w": whole}, binary: "s d w", query: query{BuildID: appID}, want: "w w"},
	"a debug file alone":      {files: files{"d": debug}, binary: "d", query: query{BuildID: appID}, want: "d d"},
	"code is needed":          {files: files{"d": debug}, binary: "d", query: query{BuildID: appID, NeedsCode: true}, wantError: "d holds no code"},

	"link beside":          {files: files{"app": linked, "app.debug": debug}, binary: "app", want: "app app.debug"},
	"link in .debug":       {files: files{"app": linkedNoID, "app.debug": {DWARF: true, Filler: "old"}, ".debug/app.debug": debugNoID}, binary: "app", want: "app .debug/app.debug"},
	"link in a folder":     {files: files{"app": linked, "dir/app.debug": debug}, binary: "app", folders: "dir", want: "app dir/app.debug"},
	"link in the system":   {files: files{"app": linked, "system/$ROOT/app.debug": debug}, binary: "app", want: "app system$ROOT/app.debug"},
	"id overrules the CRC": {files: files{"app": linked, "app.debug": {BuildID: appID, DWARF: true, Filler: "dwz"}}, binary: "app", want: "app app.debug"},
	"stale link":           {files: files{"app": linked, "app.debug": other}, binary: "app", want: "app app", warning: "debug-file-mismatch"},
	"link out of the folder": {
		files: files{"a/app": {Code: true, LinkName: "../d", LinkTarget: &debugNoID}, "d": debugNoID}, binary: "a/app", want: "a/app a/app",
	},

	"second folder":      {files: files{"a" + byID + ".debug": other, "b" + byID + ".debug": debug}, folders: "a b", query: query{BuildID: appID}, want: "b" + byID + ".debug b" + byID + ".debug"},
	"code in a folder":   {files: files{"a" + byID + ".debug": debug, "a" + byID: stripped}, folders: "a", query: query{BuildID: appID, NeedsCode: true}, want: "a" + byID + " a" + byID + ".debug"},
	"wrong in a folder":  {files: files{"a" + byID + ".debug": other}, folders: "a", query: query{BuildID: appID}, wantError: "(build id " + otherID + ") is of another build"},
	"given comes first":  {files: files{"a" + byID + ".debug": whole, "x": whole}, binary: "x", folders: "a", query: query{BuildID: appID}, want: "x x"},
	"the system's":       {files: files{"s": stripped, "system" + byID + ".debug": debug}, binary: "s", want: "s system" + byID + ".debug"},
	"not asked for":      {files: files{"x": other, "system" + byID + ".debug": debug}, binary: "x", query: query{BuildID: appID, Path: "/lib/libc.so"}, wantError: "/lib/libc.so"},
	"a missing folder":   {folders: "a", query: query{BuildID: appID}, wantError: "not under .build-id in a", warning: "debug-directory-missing"},
	"an id with a path":  {files: files{"a/x": whole, "x.debug": whole}, folders: "a", query: query{BuildID: "../../x"}, wantError: "build id ../../x"},
	"a supplement by id": {files: files{"system/.dwz/arch/a": whole, "system/.dwz/arch/b": supplement}, query: query{BuildID: otherID}, want: "system/.dwz/arch/b system/.dwz/arch/b"},
	"a padded id": {
		files: files{"a/.build-id/cc/11223344556677.debug": {BuildID: shortID, DWARF: true}}, folders: "a",
		query: query{BuildID: shortID + strings.Repeat("0", 24)}, want: "a/.build-id/cc/11223344556677.debug a/.build-id/cc/11223344556677.debug",
	},

	"in place":                {files: files{"app": linked, "app.debug": debug}, query: query{BuildID: appID, Path: "$ROOT/app"}, want: "app app.debug in place"},
	"in place with no id":     {files: files{"app": stripped, "system" + byID + ".debug": debug}, query: query{Path: "$ROOT/app"}, want: "app system" + byID + ".debug in place"},
	"replaced since":          {files: files{"app": other}, query: query{BuildID: appID, Path: "$ROOT/app"}, wantError: "is of another build"},
	"deleted since":           {query: query{BuildID: appID, Path: "$ROOT/app"}, wantError: "--debug-file-directory, or allow --debuginfod"},
	"not beside --binary":     {files: files{"app": whole, "x": other}, binary: "x", query: query{BuildID: appID, Path: "$ROOT/app"}, wantError: "--binary gives only"},
	"perf's copy":             {files: files{"app": other, "cache" + byID + "/elf": whole}, query: ranApp, want: "cache" + byID + "/elf cache" + byID + "/elf in place"},
	"an old perf's copy":      {files: files{"cache" + byID: whole}, query: ranApp, want: "cache" + byID + " cache" + byID + " in place"},
	"in place before a copy":  {files: files{"app": whole, "cache" + byID + "/elf": whole}, query: ranApp, want: "app app in place"},
	"perf's debug file":       {files: files{"s": stripped, "cache" + byID + "/debug": debug}, binary: "s", query: ranApp, want: "s cache" + byID + "/debug"},
	"an overwritten copy":     {files: files{"cache" + byID + "/elf": other}, query: ranApp, wantError: "perf's copy"},
	"no copy beside --binary": {files: files{"x": other, "cache" + byID + "/elf": whole}, binary: "x", query: ranApp, wantError: "--binary gives only"},
	"an archive": {
		files: files{"a" + byID + "/elf": stripped, "a" + byID + "/debug": debug}, folders: "a", query: ranApp, want: "a" + byID + "/elf a" + byID + "/debug",
	},
	"a library in an archive": {files: files{"a" + byID + "/elf": stripped}, folders: "a", query: ranApp, want: "a" + byID + "/elf a" + byID + "/elf in place"},

	"a module by its name":         {files: files{"my-mod.ko": whole, "my.ko": other}, binary: "my.ko my-mod.ko", query: query{Path: "[my_mod]"}, want: "my-mod.ko my-mod.ko by name"},
	"a module that was compressed": {files: files{"m.ko": whole}, binary: "m.ko", query: query{Path: "/lib/modules/m.ko.zst"}, want: "m.ko m.ko by name"},

	"pointed to by folder": {files: files{"app": stripped, "a" + byID + ".debug": debug}, folders: "a", query: query{BuildID: appID, Path: "$ROOT/app"}, want: "app a" + byID + ".debug"},
}

func enterTempDir(t *testing.T) string {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(root)
	return root
}

func TestFind(t *testing.T) {
	for name, test := range searches {
		t.Run(name, func(t *testing.T) {
			root := enterTempDir(t)
			for path, f := range test.files {
				f.Write(t, strings.Replace(path, "$ROOT", root, 1))
			}
			l, warnings := newLocator(t, Config{Binaries: strings.Fields(test.binary), DebugDirectories: strings.Fields(test.folders)})
			test.query.Path = strings.Replace(test.query.Path, "$ROOT", root, 1)
			found, err := l.Find(t.Context(), test.query)
			if test.wantError != "" {
				if !errors.Is(err, plugins.ErrNoBinary) || !strings.Contains(err.Error(), test.wantError) {
					t.Errorf("got %+v, %v; want an error with %q", found, err, test.wantError)
				}
			} else if got := describe(found, root); err != nil || got != strings.Replace(test.want, "$ROOT", root, 1) {
				t.Errorf("got %q, %v; want %q", got, err, test.want)
			}
			if !slices.Equal(warnings.codes, strings.Fields(test.warning)) {
				t.Errorf("the warnings are %q, want %s", warnings.codes, cmp.Or(test.warning, "none"))
			}
		})
	}
}

func TestDebugLinkOfASymbolicLink(t *testing.T) {
	root := enterTempDir(t)
	debug.Write(t, "lib", "app.debug")
	if err := os.Symlink(linked.Write(t, "lib", "app.1"), "app"); err != nil {
		t.Skip(err)
	}
	l, _ := newLocator(t, Config{Binaries: []string{"app"}})
	if found, err := l.Find(t.Context(), query{}); describe(found, root) != "app lib/app.debug" {
		t.Errorf("got %+v, %v", found, err)
	}
}

func TestLayoutPlacesAKernel(t *testing.T) {
	root := enterTempDir(t)
	testenv.Shell(t, root, `echo '.globl _text, _stext; _text: .fill 16, 1, 0x90; _stext: nop; ret' | clang-22 --target=x86_64-linux -x assembler -c - -o k.o
		ld.lld-22 -e _text -Ttext=0xffffffff81000000 k.o -o vmlinux`, "clang-22", "ld.lld-22")
	l, _ := newLocator(t, Config{Binaries: []string{"vmlinux"}})
	found, err := l.Find(t.Context(), query{Path: "[kernel.kallsyms]"})
	if again, _ := l.Find(t.Context(), query{}); err != nil || again.Layout != found.Layout {
		t.Fatalf("got %+v, %v, and then %+v", found, err, again)
	}
	for origin, want := range map[symbolmap.Origin]uint64{symbolmap.KernelText: 0xffffffff81000001, symbolmap.KernelStext: 0xffffffff81000011} {
		if got, _ := found.Address(origin, 1); got != want {
			t.Errorf("origin %d gives %#x, want %#x", origin, got, want)
		}
	}
}

func TestBadConfig(t *testing.T) {
	enterTempDir(t)
	whole.Write(t, "app")
	for want, config := range map[string]Config{
		"absent: no such file":       {Binaries: []string{"absent"}},
		"app: it is not a directory": {DebugDirectories: []string{"app"}},
	} {
		if _, err := New(config, &plugins.Env{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %q", config, err, want)
		}
	}
}

func FuzzDebugLink(f *testing.F) {
	for _, seed := range []string{"app.debug\x00\x00\x00CRC!", "../x\x00\x00\x00\x00CRC!", "..\x00\x00CRC!", "app"} {
		f.Add([]byte(seed), false)
	}
	f.Fuzz(func(t *testing.T, data []byte, bigEndian bool) {
		if name, _ := parseDebugLink(data, bigEndian); name != "" && name != "." && filepath.Dir(filepath.Join("folder", name)) != "folder" {
			t.Errorf("%q leads out of its folder", name)
		}
	})
}

func TestBundleOfMachO(t *testing.T) {
	root := enterTempDir(t)
	if err := os.WriteFile("main.c", []byte("int main(void) { return 0; }\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, root, "clang-22", "--target=arm64-apple-macos12", "-g", "-c", "main.c")
	testenv.Run(t, root, "ld64.lld-22", "-arch", "arm64", "-platform_version", "macos", "12", "12", "main.o", "-o", "app")
	testenv.Run(t, root, "dsymutil-22", "app")
	const inside = "app.dSYM/Contents/Resources/DWARF/app"
	for given, want := range map[string]string{"app": "app " + inside, "app.dSYM app": "app " + inside, "app.dSYM": inside + " " + inside} {
		l, _ := newLocator(t, Config{Binaries: strings.Fields(given)})
		if found, err := l.Find(t.Context(), query{}); describe(found, root) != want {
			t.Errorf("%s gives %+v, %v; want %s", given, found, err, want)
		}
	}
}
