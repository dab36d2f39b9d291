package converters_test

import (
	"sync"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

// recordAll builds app and records every branch of a short run, so that the counts do not depend on the loader's work.
func recordAll(t *testing.T, script string) (dir string) {
	t.Helper()
	dir = testenv.Sources(t)
	testenv.Shell(t, dir, script, "clang-22", "ld.lld-22", "ld.gold", "gcc")
	testenv.RecordBranches(t, dir, "./app 600", "-c", "1", "--depth", "2")
	return dir
}

var plainProfiles sync.Map

// plainProfile returns the peer's profile of a build.
func plainProfile(t *testing.T, script string) []byte {
	t.Helper()
	profile, found := plainProfiles.Load(script)
	if !found {
		profile = profgen(t, recordAll(t, script), "app", "--perfdata=perf.data", "--format=text")
		plainProfiles.Store(script, profile)
	}
	return profile.([]byte)
}

// Each way of storing debug information must give the profile that the peer makes of the plain build.
func TestStoredDebugInformation(t *testing.T) {
	const (
		clang  = "clang-22 -fuse-ld=lld -Wl,--build-id" + lines
		clang4 = clang + " -gdwarf-4"
		split  = " -O2 -g -gsplit-dwarf "
		strip  = "objcopy --only-keep-debug app app.debug; strip app; "
		moved  = "mkdir -p old/obj; cd old; for f in app work; do $CC" + split + "-c ../$f.c -o obj/$f.o; done; $CC obj/*.o -o app; cd ..; mv old new; ln -s new/app app"
	)
	for name, c := range map[string]struct {
		compiler, script string
		binaries         []string
	}{
		"zlib":        {clang, "$CC -gz=zlib" + example, nil},
		"zstd":        {clang, "$CC -gz=zstd" + example, nil},
		"old zlib":    {"gcc", "$CC" + example + "; objcopy --compress-debug-sections=zlib-gnu app", nil},
		"large pages": {clang, "$CC -Wl,-z,max-page-size=0x200000,-z,separate-code" + example, nil},
		// The peer puts discarded functions at address 0, and takes them for the source of calls from libraries.
		"discarded by lld":     {clang, "$CC -ffunction-sections -Wl,--gc-sections" + example, nil},
		"discarded by gold":    {clang4 + " -fuse-ld=gold", "$CC -ffunction-sections -Wl,--gc-sections" + example, nil},
		"discarded by bfd":     {"gcc", "$CC -ffunction-sections -Wl,--gc-sections" + example, nil},
		"debug file":           {clang, "$CC" + example + "; " + strip, []string{"app.debug", "app"}},
		"debug link":           {"gcc", "$CC" + example + "; " + strip + "objcopy --add-gnu-debuglink=app.debug app", nil},
		"dwo":                  {clang, "$CC -gsplit-dwarf" + example, nil},
		"dwo, DWARF 4":         {clang4, "$CC -gsplit-dwarf" + example + " -gdwarf-4", nil},
		"dwo, DWARF 64":        {clang, "$CC -gsplit-dwarf -gdwarf64" + example, nil},
		"dwo, GCC":             {"gcc", "$CC -gsplit-dwarf" + example, nil},
		"dwo, GCC, DWARF 4":    {"gcc -gdwarf-4", "$CC -gsplit-dwarf" + example, nil},
		"dwo in objects":       {clang, "$CC -O2 -g -gsplit-dwarf=single -c app.c work.c; $CC app.o work.o -o app", nil},
		"dwo, moved":           {clang, moved, nil},
		"dwo, moved, GCC":      {"gcc", moved, nil},
		"dwo, ThinLTO":         {clang + " -flto=thin", "$CC -gsplit-dwarf" + example, nil},
		"dwo, LTO":             {clang + " -flto", "$CC -gsplit-dwarf" + example, nil},
		"dwp":                  {clang, "$CC -gsplit-dwarf" + example + "; llvm-dwp-22 *.dwo -o app.dwp; rm *.dwo", nil},
		"dwp, DWARF 4":         {"gcc -gdwarf-4", "$CC -gsplit-dwarf" + example + "; dwp *.dwo -o app.dwp; rm *.dwo", nil},
		"dwp of a debug file":  {clang, "$CC -gsplit-dwarf" + example + "; llvm-dwp-22 *.dwo -o app.dwp; rm *.dwo; " + strip, []string{"app", "app.debug"}},
		"dwz":                  {"gcc", "$CC" + example + "; cp app twin; dwz -m $PWD/shared.debug app twin; test -f shared.debug", nil},
		"dwz, moved":           {"gcc", "$CC" + example + "; cp app twin; dwz -m shared.debug -M /nowhere/shared.debug app twin", nil},
		"dwz, DWARF 5's links": {"gcc", "$CC" + example + "; cp app twin; dwz -5 -m shared.debug app twin", nil},
	} {
		t.Run(name, func(t *testing.T) {
			testenv.Need(t, "objcopy", "dwz", "dwp", "llvm-dwp-22")
			slow(t)
			dir := recordAll(t, "CC='"+c.compiler+"'; "+c.script)
			if c.binaries == nil {
				c.binaries = []string{"app"}
			}
			sameText(t, plainProfile(t, c.compiler+example), convertIn(t, dir, "sample-text", nil, c.binaries...))
		})
	}
}
