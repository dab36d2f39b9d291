package compat

import (
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func TestBinaryThatDoesNotFitIsAnError(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	testenv.Need(t, "clang-22", "perf", llvmProfgen)
	d.write("caller.c", callerSource)
	const build = "clang-22 -g -fno-omit-frame-pointer -no-pie -Wl,--build-id=none caller.c "
	d.run(build + "-O1 -o app; mkdir other; " + build + "-O0 -o other/app; cp other/app renamed")
	testenv.RecordBranches(t, d.dir, "./app", "-g")
	d.run(testenv.Path("bench", "branchrec", "stack-script") + " perf.data >stacks.txt")
	const skip = "ours/llvm-profgen --binary=app --ps=stacks.txt --skip-symbolization "
	d.run(skip + "-o contexts; " + skip + "--ignore-stack-samples -o ranges")
	d.write("out", "old")
	for _, arguments := range []string{
		"other/app --pd=perf.data", "other/app --ps=stacks.txt", "other/app --ps=stacks.txt --ignore-stack-samples",
		"other/app --ps=stacks.txt --skip-symbolization", "other/app --up=ranges", "other/app --up=ranges --skip-symbolization",
		"other/app --up=contexts", "renamed --ps=stacks.txt",
	} {
		got := d.try("ours/llvm-profgen -o out --binary=" + arguments)
		if d.expect(got.stderr, "do not fit its code"); got.status != 1 || d.run("cat out") != "old" {
			t.Errorf("%s ends with %d, or the output has changed", arguments, got.status)
		}
	}
}

func TestLibrariesWithoutMappingsAreNoMisfits(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	testenv.Need(t, "clang-22", "nm", llvmProfgen)
	d.write("caller.c", callerSource)
	d.run("clang-22 -O1 -g -no-pie caller.c -o app")
	leaf, _, _ := strings.Cut(strings.TrimLeft(d.run("nm app | grep ' leaf$'"), "0"), " ")
	library := strings.Repeat(" 0x7f0000001020/0x7f0000001010/P/-/-/0 0x7f0000001040/0x7f0000001018/P/-/-/0", 3)
	d.write("mostly", "    7f0000001010"+library+" 0x"+leaf+"/0x7f0000001000/P/-/-/0 0x7f0000001030/0x"+leaf+"/P/-/-/0\n")
	d.write("only", "    7f0000001010"+library+"\n")
	got := d.agree(llvmProfgen, "$TOOL --binary=app --format=text --ps=mostly"+toText)
	if d.expect(got.stdout, "leaf:"); strings.Contains(got.stderr, "binary-mismatch") {
		t.Errorf("a library's addresses tell against the program:\n%s", got.stderr)
	}
	d.expect(d.try("ours/llvm-profgen --binary=app --ps=only -o out").stderr, "error: ", "do not fit its code")
}

func TestIgnoredStacksStillDropPrologues(t *testing.T) {
	t.Parallel()
	d := newStackDesk(t)
	const ignoring = probesApp + "--perfscript=stacks.txt --ignore-stack-samples"
	d.agree(llvmProfgen, ignoring+" --use-dwarf-correlation"+toText)
	d.agree(llvmProfgen, ignoring+" --skip-symbolization"+toText)
	got := d.agree(llvmProfgen, ignoring+toText).stdout
	if got == d.run("ours/profconv convert --binary example/app-probes --step symbolize:contexts=false stacks.txt --to sample-text"+toText) {
		t.Error("no sample of the recording is in a prologue")
	}
}

func TestFunctionsFromSymbols(t *testing.T) {
	t.Parallel()
	d := newStackDesk(t)
	testenv.Need(t, "objcopy")
	d.run("TOOL=ours/llvm-profgen; " + probesApp + "--ps=stacks.txt --ignore-stack-samples --skip-symbolization -o ranges; objcopy --strip-debug example/app-probes bare")
	d.agree(llvmProfgen, probesApp+"--up=ranges --load-function-from-symbol=0"+toText)
	const bare = "$TOOL --binary=bare --up=ranges --format=text"
	d.expect(d.agree(llvmProfgen, bare+toText).stdout, "!CFGChecksum")
	// The peer writes an empty profile here.
	got := d.try("TOOL=ours/llvm-profgen; " + bare + " --load-function-from-symbol=0 -o empty")
	if d.expect(got.stderr, "debug information"); got.status != 1 {
		t.Errorf("without any function it ends with %d", got.status)
	}
}
