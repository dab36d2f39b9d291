package converters_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

const (
	example = " -O2 -g app.c work.c -o app"
	lines   = " -fdebug-info-for-profiling"
	probes  = " -fpseudo-probe-for-profiling -funique-internal-linkage-names"
	frames  = " -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer"
)

func slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("builds and records a program")
	}
	t.Parallel()
}

// build runs a command whose first word is a compiler, and records the program app.
func build(t *testing.T, command string, recorderFlags ...string) (dir string) {
	t.Helper()
	slow(t)
	dir = testenv.Sources(t)
	testenv.Shell(t, dir, command, strings.Fields(command)[0], "ld.lld-22")
	testenv.RecordBranches(t, dir, "./app", recorderFlags...)
	return dir
}

func profgen(t *testing.T, dir, binary string, flags ...string) []byte {
	t.Helper()
	testenv.Need(t, "perf")
	testenv.Run(t, dir, "llvm-profgen-22", append(flags, "--binary", binary, "-o", "peer.out")...)
	return testenv.ReadFile(t, filepath.Join(dir, "peer.out"))
}

func TestEqualsProfgen(t *testing.T) {
	for name, command := range map[string]string{
		"lld":               "clang-22 -fuse-ld=lld" + example + lines,
		"bfd, not PIE":      "clang-22 -fuse-ld=bfd -no-pie -gdwarf-4" + example + lines,
		"DWARF 2":           "clang-14" + example + lines + " -gdwarf-2",
		"DWARF 3":           "clang-16" + example + lines + " -gdwarf-3",
		"DWARF 64":          "clang-22 -fuse-ld=lld -gdwarf64" + example + lines,
		"line tables only":  "clang-22" + example + lines + " -gline-tables-only",
		"not optimized":     "clang-19" + example + " -O0",
		"AVX2":              "clang-22 -march=x86-64-v3 -fcf-protection" + example + lines + " -O3",
		"flow-sensitive":    "clang-22 -mllvm -enable-fs-discriminator" + example + lines,
		"block sections":    "clang-22 -fuse-ld=lld -fbasic-block-sections=all" + example + lines,
		"LTO":               "clang-22 -fuse-ld=lld -flto" + example + lines,
		"ThinLTO":           "clang-22 -fuse-ld=lld -flto=thin" + example + lines,
		"AArch64":           "clang-22 --target=aarch64-linux-gnu -fuse-ld=lld" + example + lines,
		"C++":               "clang++-22 -O2 -g shapes.cpp -o app -fdebug-types-section" + lines,
		"GCC":               "gcc" + example,
		"GCC, DWARF 2":      "gcc" + example + " -gdwarf-2 -O3",
		"GCC, LTO":          "gcc -flto" + example,
		"GCC, C++":          "g++ -O2 -g shapes.cpp -o app",
		"Rust":              "rustc -O -g words.rs -o app",
		"probes 14":         "clang-14 -fuse-ld=lld" + example + probes,
		"probes 16":         "clang-16 -fuse-ld=lld" + example + probes,
		"probes 19":         "clang-19 -fuse-ld=lld" + example + probes,
		"probes 22":         "clang-22 -fuse-ld=bfd" + example + probes,
		"probes, C++":       "clang++-22 -fuse-ld=lld -O2 -g shapes.cpp -o app" + probes,
		"probes, ThinLTO":   "clang-22 -fuse-ld=lld -flto=thin" + example + probes,
		"probes, FS":        "clang-22 -fuse-ld=lld -mllvm -enable-fs-discriminator" + example + probes,
		"probes, AArch64":   "clang-22 --target=aarch64-linux-gnu -fuse-ld=lld" + example + probes,
		"probes, no DWARF":  "clang-22 -fuse-ld=lld" + example + probes + " -g0",
		"probes, discarded": "clang-22 -fuse-ld=lld -ffunction-sections -Wl,--gc-sections" + example + probes,
	} {
		t.Run(name, func(t *testing.T) {
			if strings.Contains(command, "aarch64") {
				testenv.Need(t, "/usr/aarch64-linux-gnu/lib/Scrt1.o")
			}
			dir := build(t, command)
			sameText(t, profgen(t, dir, "app", "--perfdata=perf.data", "--format=text"), convertIn(t, dir, "sample-text", nil, "app"))
			// The peer writes the metadata of probes in the order of a hash table.
			if !strings.HasPrefix(name, "probes") && !bytes.Equal(profgen(t, dir, "app", "--perfdata=perf.data"), convertIn(t, dir, "sample-extbinary", nil, "app")) {
				t.Error("the ext-binary bytes differ")
			}
		})
	}
}

// GCC names both functions step, though their symbols differ, and both files describe the one copy of twice.
func TestNamesakesWithoutLinkageNamesEqualProfgen(t *testing.T) {
	const shared = `volatile extern int sink;
__attribute__((noinline)) inline int twice(int n) { sink = n; return 2 * n; }
int other(long);
`
	dir := build(t, "g++ --version\ncat > a.cc <<END\n"+shared+`volatile int sink;
__attribute__((noinline)) static int step(int n) { return twice(n) + sink; }
int main(int argc, char **) {
  for (int i = 0; i < 50000; i++) sink = argc > 5 ? other(i) : step(i);
}
END
cat > b.cc <<END
`+shared+`__attribute__((noinline)) static int step(long n) {
  sink = n;
  sink = twice(sink);
  return sink;
}
int other(long n) { return step(n) + 1; }
END
g++ -O2 -g -fuse-ld=bfd a.cc b.cc -o app`)
	sameText(t, profgen(t, dir, "app", "--perfdata=perf.data", "--format=text"), convertIn(t, dir, "sample-text", nil, "app"))
}

func TestLibraryEqualsProfgen(t *testing.T) {
	dir := build(t, "clang-22 -O2 -g -fPIC -shared work.c -o libwork.so"+lines+"; clang-22 -O2 -g app.c ./libwork.so -o app"+lines)
	for _, binary := range []string{"app", "libwork.so"} {
		want := profgen(t, dir, binary, "--perfdata=perf.data", "--format=text")
		sameText(t, want, convertIn(t, dir, "sample-text", nil, binary))
		if err := os.WriteFile(filepath.Join(dir, binary+".txt"), want, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	both := testenv.Run(t, dir, "llvm-profdata-22", "merge", "--sample", "--text", "app.txt", "libwork.so.txt", "-o", "-")
	sameText(t, both, convertIn(t, dir, "sample-text", nil, "libwork.so", "app"))
}

func TestOptionsEqualProfgen(t *testing.T) {
	dir := build(t, "clang-22 -fuse-ld=lld"+example+probes)
	for option, flag := range map[string]string{
		"no-probes":            "--use-dwarf-correlation",
		"zero-all,no-probes":   "--fill-zero-for-all-funcs --use-dwarf-correlation",
		"sum-totals,no-probes": "--update-total-samples --use-dwarf-correlation",
	} {
		t.Run(option, func(t *testing.T) {
			want := profgen(t, dir, "app", append(strings.Fields(flag), "--perfdata=perf.data", "--format=text")...)
			sameText(t, want, convertIn(t, dir, "sample-text", []string{"symbolize:" + option}, "app"))
		})
	}
	want := profgen(t, dir, "app", "--perfdata=perf.data", "--use-dwarf-correlation", "--populate-profile-symbol-list")
	if !bytes.Equal(want, convertIn(t, dir, "sample-extbinary", []string{"symbolize:no-probes,symbol-list"}, "app")) {
		t.Error("the profiles with a symbol list differ")
	}
}
