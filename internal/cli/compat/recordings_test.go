package compat

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

const llvmProfgen = "llvm-profgen-22"

func TestProfgenAgrees(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	testenv.Need(t, "perf", llvmProfgen, profdata)
	d.run(`perf script -i example/perf.data --show-mmap-events -F ip,brstack >lines.txt
		perf script -i example/stacks.data --show-mmap-events -G -F ip,brstack >branches.txt
		` + testenv.Path("bench", "branchrec", "stack-script") + ` example/stacks.data >stacks.txt`)
	const (
		lines    = "--binary example/app --perfscript lines.txt "
		stacks   = "--binary=example/app-probes -ps=stacks.txt "
		branches = "--binary=example/app-probes -ps=branches.txt "
		plain    = stacks + "--csspgo-preinliner=0 --gen-cs-nested-profile=false "
	)
	for _, arguments := range []string{
		"--binary example/app --perfdata example/perf.data", lines + "--use-md5", lines + "--format=binary --update-total-samples",
		lines + "--fill-zero-for-all-funcs", lines + "--trim-cold-profile --profile-summary-cold-count=20000",
		stacks, branches + "--use-dwarf-correlation", stacks + "--generate-merged-base-profiles",
		plain + "--csprof-merge-cold-context=0 --compress-recursion=0 --infer-missing-frames=0", plain + "--csprof-max-context-depth=1 --compress-recursion=-1",
		plain + "--trim-cold-profile",
	} {
		d.agree(llvmProfgen, "$TOOL "+arguments+" -o out >/dev/null; "+profdata+" show --sample out")
	}
	d.agree(llvmProfgen, "$TOOL "+lines+"--populate-profile-symbol-list -o out >/dev/null; "+profdata+" show --sample --show-prof-sym-list out")
	d.agree(llvmProfgen, "$TOOL "+stacks+"--ignore-stack-samples --format=text"+toText)
	for _, offsets := range []string{"", " --use-offset=0"} {
		d.agree(llvmProfgen, "$TOOL "+lines+"--skip-symbolization -o ranges"+offsets+" >/dev/null; cat ranges")
		d.agree(llvmProfgen, "$TOOL --binary example/app --up ranges --format text -o out"+offsets+" >/dev/null; cat out")
	}
}

// kernelSource has what a recording of Linux is placed by: the symbols _text and _stext.
const (
	kernelSource = `__attribute__((noinline)) long scale(long n) {
  return n * 3;
}

long start_kernel(long n) {
  return scale(n) + 1;
}
`
	kernelScript = "SECTIONS { . = 0xffffffff81000000; .text : { _text = .; _stext = .; *(.text*) } }\n"
	kernelStart  = 0xffffffff81000000
)

// kernelRecording returns a perf.data with samples of one call and its return, in a kernel that KASLR has moved.
func (d desk) kernelRecording(marker string, slide uint64, samples int) string {
	f, err := elf.Open(filepath.Join(d.dir, "vmlinux"))
	d.check(err)
	defer f.Close()
	symbols, err := f.Symbols()
	d.check(err)
	code, err := f.Section(".text").Data()
	d.check(err)
	find := func(name string) elf.Symbol {
		return symbols[slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })]
	}
	const callOpcode, callSize = 0xe8, 5
	callee, caller := find("scale"), find("start_kernel")
	call := slide + caller.Value + uint64(slices.Index(code[caller.Value-kernelStart:], callOpcode))
	entry, exit := slide+callee.Value, slide+callee.Value+callee.Size-1

	words := func(values ...uint64) []byte {
		data, _ := binary.Append(nil, binary.LittleEndian, values)
		return data
	}
	const mmap, sample, inKernel, noProcess = 1, 9, 1, 0xffffffff
	record := func(kind uint64, body []byte) []byte {
		return append(words(kind|inKernel<<32|uint64(8+len(body))<<48), body...)
	}
	name := fmt.Appendf(nil, "%s%s", "[kernel.kallsyms]"+marker, make([]byte, 15-len(marker)))
	data := record(mmap, append(words(noProcess, kernelStart+slide, 0x1000, kernelStart+slide), name...))
	for range samples {
		data = append(data, record(sample, words(call+callSize, 1|1<<32, 2, exit, call+callSize, 0, call, entry, 0))...)
	}
	const headerSize, attributeSize, ipTIDAndBranches, anyBranch = 104, 80, 1 | 2 | 1<<11, 1 << 3
	attribute := words(attributeSize<<32, 0, 1000, ipTIDAndBranches, 0, 0, 0, 0, 0, anyBranch, 0, 0)
	header := words(headerSize, uint64(len(attribute)), headerSize, uint64(len(attribute)), headerSize+uint64(len(attribute)), uint64(len(data)), 0, 0, 0, 0, 0, 0)
	return "PERFILE2" + string(slices.Concat(header, attribute, data))
}

func TestKernel(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	testenv.Need(t, "clang-22", "ld.lld-22", "perf", profdata)
	d.write("kernel.c", kernelSource)
	d.write("kernel.lds", kernelScript)
	d.run(`clang-22 --target=x86_64-linux-gnu -O1 -g -fdebug-info-for-profiling -ffreestanding -fno-pic -mcmodel=kernel -fno-asynchronous-unwind-tables -c kernel.c
		ld.lld-22 -T kernel.lds -e start_kernel kernel.o -o vmlinux`)
	const asText = " >/dev/null; " + profdata + " merge --sample --text out"
	d.write("unmoved.data", d.kernelRecording("_text", 0, 70))
	want := d.agree(llvmProfgen, "$TOOL --kernel --binary=vmlinux --perfdata=unmoved.data -o out"+asText).stdout
	d.expect(want, ":70\n 1: 70\n", " scale:70\n")
	for _, marker := range []string{"_text", "_stext"} {
		d.write("moved.data", d.kernelRecording(marker, 0x1ae00000, 70))
		d.agree(llvmProfgen, "$TOOL --kernel --binary=vmlinux --perfdata=moved.data -o out"+asText)
		for _, line := range []string{
			"llvm-profgen --kernel --binary=vmlinux --perfdata=moved.data -o out", "profconv convert --binary vmlinux moved.data -o out",
			"create_llvm_prof --binary=vmlinux --profile=moved.data --format=extbinary --out=out",
		} {
			if got := d.run("rm out; ours/" + line + asText); got != want {
				t.Errorf("%s, from %s, gives\n%swant\n%s", line, marker, got, want)
			}
		}
	}
}

// heads returns the line NAME:HEAD of each function that was entered, from a profile in text.
func heads(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); line[0] != ' ' && fields[2] != "0" {
			lines = append(lines, fields[0]+":"+fields[2])
		}
	}
	slices.Sort(lines)
	return lines
}

// AutoFDO weighs lines in its own way, and its version 0.19 reads only old kinds of binary. The calls are the same.
func TestAutoFDOTools(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	testenv.Need(t, "gcc-12", "clang-14", "create_llvm_prof", "create_gcov", profdata)
	d.run("clang-14 -O2 -gdwarf-4 -no-pie -Wl,-z,noseparate-code app.c work.c -o app")
	testenv.RecordBranches(t, d.dir, "./app")
	// The peer drops cold functions, so we may have more.
	sameHeads := func(peer, ours outcome) {
		t.Helper()
		got, want := heads(ours.stdout), heads(peer.stdout)
		if len(want) < 3 || slices.ContainsFunc(want, func(head string) bool { return !slices.Contains(got, head) }) {
			t.Errorf("the head counts are %q, want %q\n%s%s", got, want, peer.stderr, ours.stderr)
		}
	}
	// Debian's build of the peer can write only text.
	sameHeads(d.both("create_llvm_prof", "$TOOL --binary=app --out=out --format=text >/dev/null; cat out"))
	// The peer's file crashes GCC 12, so it is read by our reader, which knows its fault.
	sameHeads(d.both("create_gcov", "$TOOL -binary app -gcov out -profile perf.data -gcov_version 2 >/dev/null; ours/llvm-profdata merge --text out"))
	d.expect(d.run("gcc-12 -O2 -g -fauto-profile=out -fdump-ipa-afdo-details-blocks=dump -c app.c; cat dump"), "(auto FDO)")

	// Without branches, the hottest function is that with the most samples.
	peer := d.try("create_llvm_prof --binary=app --out=out --use_lbr=false --format=text >/dev/null; cat out")
	ours := d.try("ours/create_llvm_prof --binary=app --out=out --use_lbr=false; " + profdata + " merge --sample --text out")
	hottest, _, _ := strings.Cut(peer.stdout, ":")
	if !strings.HasPrefix(ours.stdout, hottest+":") || hottest == "" {
		t.Errorf("the hottest function is not %q:\n%.99s\n%s", hottest, ours.stdout, peer.stderr)
	}
	d.expect(ours.stderr, "left out by --use_lbr=false", "no branch stacks")
	d.expect(d.run("clang-14 -O2 -g -fprofile-sample-use=out -S -emit-llvm work.c app.c; cat work.ll app.ll"), `"ProfileFormat", !"SampleProfile"`, `"branch_weights"`)
}
