package converters_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
)

// moduleSource has code that the kernel loads elsewhere between two sections that it packs.
const moduleSource = `volatile unsigned sink;
void printk(unsigned);
__attribute__((section(".init.text"))) int init_module(void) { sink = 1; return 0; }
static inline unsigned mix(unsigned x) { return x * 33 + (x >> 5); }
__attribute__((noinline, cold, section(".text.unlikely"))) void rare(unsigned x) {
  for (; x; x >>= 1)
    printk(mix(x));
}
__attribute__((noinline)) void leaf(unsigned x) {
  if (x & 1)
    sink += mix(x);
}
void work(unsigned n) {
  for (unsigned i = 0; i < n; i++) {
    leaf(i);
    if (sink == 77)
      rare(i);
  }
}
`

// buildModule makes m.ko, and app: the same object, linked by lld with its code in the order of the kernel's loader.
func buildModule(t *testing.T, compiler string) (dir string) {
	t.Helper()
	slow(t)
	dir = t.TempDir()
	saveAt(t, []byte(moduleSource), dir, "m.c")
	saveAt(t, []byte("SECTIONS { /DISCARD/ : { *(.ARM.exidx*) } . = 0x10000; .text : { *(.text .text.*) } . = 0x20000; .init.text : { *(.init.text) } }"), dir, "link.ld")
	testenv.Shell(t, dir, compiler+` -O2 -g -fno-pic -fno-asynchronous-unwind-tables -c m.c -o m.o
		ld.lld-22 -r --build-id m.o -o m.ko
		ld.lld-22 -T link.ld -e work --no-relax -z max-page-size=4096 --defsym=printk=0x30000 m.ko -o app`, strings.Fields(compiler)[0], "ld.lld-22")
	return dir
}

// sampleModule writes the text of a recording with samples at every instruction of app's .text, mapped from a path and an offset.
func sampleModule(t *testing.T, dir, path string, offset uint64) {
	t.Helper()
	const start = 0xffffffffc0000000
	var script strings.Builder
	fmt.Fprintf(&script, "PERF_RECORD_MMAP -1/0: [%#x(0x4000) @ %#x]: x %s\n", uint64(start), offset, path)
	listing := testenv.Run(t, dir, "llvm-objdump-22", "-d", "-j", ".text", "app")
	for i, match := range regexp.MustCompile(`(?m)^ *([0-9a-f]+): .*`).FindAllSubmatch(listing, -1) {
		if bytes.Contains(match[0], []byte("int3")) {
			continue // between sections
		}
		script.WriteString(strings.Repeat(fmt.Sprintf(" %x\n", start+hexadecimal(string(match[1]))-0x10000), 10+i))
	}
	writeScript(t, dir, script.String())
}

func profileOfLinked(t *testing.T, dir string) []byte {
	t.Helper()
	f, err := objfile.Open(filepath.Join(dir, "app"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	text := f.Segments[slices.IndexFunc(f.Segments, func(s objfile.Segment) bool { return s.Address == 0x10000 })]
	sampleModule(t, dir, "/app", text.Offset)
	return convertIn(t, dir, "sample-text", nil, "app")
}

// Counts are estimated from the samples along branches and calls, so the relocations of the code matter too.
func TestModuleEqualsTheLinkedObject(t *testing.T) {
	const clang = "clang-22 -fdebug-info-for-profiling --target="
	for name, compiler := range map[string]string{
		"x86-64":              clang + "x86_64-linux -mcmodel=kernel",
		"sections, DWARF 4":   clang + "x86_64-linux -ffunction-sections -gdwarf-4",
		"compressed sections": clang + "aarch64-linux -gz",
		"GCC":                 "gcc",
		"i386":                clang + "i386-linux",
		"Arm":                 clang + "armv7a-linux-gnueabi -marm",
		"Thumb":               clang + "armv7a-linux-gnueabi -mthumb",
		"RISC-V":              clang + "riscv64-linux -mno-relax",
		"RISC-V, relaxable":   clang + "riscv64-linux -mrelax",
	} {
		t.Run(name, func(t *testing.T) {
			dir := buildModule(t, compiler)
			want := profileOfLinked(t, dir)
			if !bytes.Contains(want, []byte("rare:")) || !regexp.MustCompile(`: \d+ leaf:\d+`).Match(want) {
				t.Fatalf("the profile lacks the second section or a call:\n%s", want)
			}
			sampleModule(t, dir, "/lib/modules/6.1/m.ko", 0)
			sameText(t, want, convertIn(t, dir, "sample-text", nil, "m.ko"))
		})
	}
}

func TestModulesAsDistributionsShipThem(t *testing.T) {
	dir := buildModule(t, "clang-22 -fdebug-info-for-profiling --target=x86_64-linux")
	want := profileOfLinked(t, dir)
	testenv.Shell(t, dir, `mv m.ko whole; llvm-objcopy-22 --only-keep-debug whole m.ko.debug; llvm-objcopy-22 -g whole m.ko
		echo '~Module signature appended~' >>m.ko
		xz -k --check=crc32 --lzma2=dict=1MiB m.ko; zstd -q m.ko; gzip -k m.ko; head -c 300 m.ko.xz >cut.ko.xz`, "llvm-objcopy-22", "xz", "zstd", "gzip")
	for file, recorded := range map[string]string{"m.ko.xz": "/lib/modules/6.1/m.ko.xz", "m.ko.zst": "[m]", "m.ko.gz": "/m.ko"} {
		sampleModule(t, dir, recorded, 0)
		sameText(t, want, convertIn(t, dir, "sample-text", nil, file, "m.ko.debug"))
	}
	cut := try(t, converters.Job{Inputs: []converters.Input{{Path: filepath.Join(dir, "perf.data")}}, Binaries: []string{filepath.Join(dir, "cut.ko.xz")}, To: "sample-text"})
	if cut.err == nil || !strings.Contains(cut.err.Error(), "cut.ko.xz: its compression is damaged") {
		t.Errorf("a cut module gives %v", cut.err)
	}
	testenv.Damage(t, testenv.ReadFile(t, filepath.Join(dir, "whole")), 200, func(data []byte) error {
		f, err := objfile.Parse("m.ko", data)
		for i := 0; err == nil && i < len(f.Sections); i++ {
			_, _ = f.Sections[i].Data() // it may fail, but not panic
		}
		return err
	})
}

// AutoFDO counts a module's offsets from the start of its file, and llvm-profgen's text from its code.
func TestBranchesInAModule(t *testing.T) {
	dir := buildModule(t, "clang-22 -fdebug-info-for-profiling --target=x86_64-linux")
	var ranges [][2]uint64
	var first uint64
	listing := testenv.Run(t, dir, "llvm-objdump-22", "-d", "-j", ".text", "app")
	for _, match := range regexp.MustCompile(`(?m)^ *([0-9a-f]+): ([^\t]*)\t(\w+)`).FindAllStringSubmatch(string(listing), -1) {
		at, mnemonic := hexadecimal(match[1])-0x10000, match[3]
		next := at + uint64(len(strings.Fields(match[2])))
		if mnemonic[0] == 'j' || mnemonic == "callq" || mnemonic == "retq" {
			ranges, first = append(ranges, [2]uint64{first, at}), next
		} else if at == first && strings.HasPrefix(mnemonic, "nop") {
			first = next
		}
	}
	write := func(base uint64, lists string) {
		text := fmt.Sprintln(len(ranges))
		for i, r := range ranges {
			text += fmt.Sprintf("%x-%x:%d\n", base+r[0], base+r[1], 100+i)
		}
		writeScript(t, dir, text+lists)
	}
	write(0, "0\n")
	want := profgen(t, dir, "app", "--unsymbolized-profile=perf.data", "--format=text")
	sameText(t, want, convertIn(t, dir, "sample-text", nil, "m.ko"))
	text := regexp.MustCompile(` \.text +PROGBITS +\w+ (\w+)`).FindSubmatch(testenv.Run(t, dir, "llvm-readelf-22", "-S", "m.ko"))
	write(hexadecimal(string(text[1])), "0\n0\n")
	sameText(t, want, convertIn(t, dir, "sample-text", nil, "m.ko"))
}

// The loader makes a no-op of the call for ftrace, but never of a jump to the kernel.
func TestModuleIsPatchedByItsImports(t *testing.T) {
	dir := buildModule(t, "clang-22 -fdebug-info-for-profiling --target=x86_64-linux")
	testenv.Shell(t, dir, "clang-22 --target=x86_64-linux -O2 -g -pg -mfentry -mfunction-return=thunk-extern -c m.c -o m.ko", "clang-22")
	p, err := program.Open(plugins.Binary{Path: filepath.Join(dir, "m.ko")}, program.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	p.WantAll()
	if err := p.DecodeWanted(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	sites := regexp.MustCompile(`(?m)^0*(\w+) +R_X86_64_PLT32 +(__fentry__|__x86_return_thunk)`).
		FindAllStringSubmatch(string(testenv.Run(t, dir, "llvm-objdump-22", "-r", "-j", ".rela.text", "m.ko")), -1)
	for _, site := range sites {
		address, isHook := p.Code.CodePage()+hexadecimal(site[1])-1, site[2] == "__fentry__"
		if p.CallsFtrace(address) != isHook || p.MayBecomeNop(address) != isHook {
			t.Errorf("the branch to %s at %#x is taken for another kind", site[2], address)
		}
	}
	if len(sites) < 4 {
		t.Errorf("only %q were found", sites)
	}
}
