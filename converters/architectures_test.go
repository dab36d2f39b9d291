package converters_test

import (
	"debug/pe"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

const (
	bare        = "clang-22 -O2 -g -fno-unroll-loops bare.c" + lines
	bareLinux   = bare + " -nostdlib -static -fuse-ld=lld-22 -o app "
	bareWindows = bare + " -gdwarf -c -o app.obj "
	linkWindows = "; lld-link-22 /entry:_start /subsystem:console /nodefaultlib /debug:dwarf /filealign:4096 /dynamicbase:no app.obj /out:app.exe"
)

// trace is the address of each instruction that a program ran, and the sizes that llvm-objdump gives them.
type trace struct {
	addresses []uint64
	sizes     map[uint64]uint64
}

func hexadecimal(text string) uint64 {
	n, _ := strconv.ParseUint(text, 16, 64)
	return n
}

// singleStep runs the program app, whose code is that of binary.
func singleStep(t *testing.T, dir, qemu, binary string) trace {
	t.Helper()
	testenv.Run(t, dir, qemu, "-singlestep", "-d", "exec,nochain", "-D", "steps.log", "./app")
	r := trace{sizes: map[uint64]uint64{}}
	for line := range strings.Lines(string(testenv.ReadFile(t, filepath.Join(dir, "steps.log")))) {
		if fields := strings.Split(line, "/"); len(fields) > 2 {
			r.addresses = append(r.addresses, hexadecimal(fields[1]))
		}
	}
	listing := testenv.Run(t, dir, "llvm-objdump-22", "-d", binary)
	for _, match := range regexp.MustCompile(`(?m)^ *([0-9a-f]+): ([0-9a-f ]+)\t`).FindAllStringSubmatch(string(listing), -1) {
		r.sizes[hexadecimal(match[1])] = uint64(len(strings.ReplaceAll(match[2], " ", "")) / 2)
	}
	return r
}

// branchScript has each taken branch once, as perf script would print them if the program were moved by shift.
func (r trace) branchScript(shift uint64) string {
	var branches []string
	for i, to := range r.addresses[1:] {
		if from := r.addresses[i]; to != from+r.sizes[from] {
			branches = append(branches, fmt.Sprintf("%#x/%#x/P/-/-/0", from+shift, to+shift))
		}
	}
	var script strings.Builder
	for stack := range slices.Chunk(branches, 512) {
		slices.Reverse(stack)
		fmt.Fprintf(&script, " %s %s\n", strings.Split(stack[0], "/")[1][2:], strings.Join(stack, " "))
	}
	return script.String()
}

func writeScript(t *testing.T, dir, script string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, "perf.data"), []byte(script), 0o666); err != nil {
		t.Fatal(err)
	}
}

// mappingOf returns the record that maps app where it was linked.
func mappingOf(t *testing.T, dir string) string {
	t.Helper()
	code := regexp.MustCompile(`LOAD +0x(\w+) 0x(\w+) .* R E`).FindSubmatch(testenv.Run(t, dir, "llvm-readelf-22", "-l", "app"))
	offset, address := hexadecimal(string(code[1]))&^0xfff, hexadecimal(string(code[2]))&^0xfff
	return fmt.Sprintf("PERF_RECORD_MMAP2 1/1: [%#x(0x2000) @ %#x 08:01 7 0]: r-xp %s\n", address, offset, filepath.Join(dir, "app"))
}

func TestOtherArchitecturesEqualProfgen(t *testing.T) {
	for name, c := range map[string]struct{ qemu, flags string }{
		"i386":            {"qemu-i386", "--target=i386-linux-gnu -fno-pic"},
		"Arm":             {"qemu-arm", "--target=armv7a-linux-gnueabihf -marm -mllvm -ifcvt-limit=0"},
		"RV64":            {"qemu-riscv64", "--target=riscv64-linux-gnu"},
		"Arm, -O0":        {"qemu-arm", "--target=armv7a-linux-gnueabihf -O0"},
		"RV32":            {"qemu-riscv32", "--target=riscv32-linux-gnu"},
		"RV64, unrelaxed": {"qemu-riscv64", "--target=riscv64-linux-gnu -mno-relax"},
	} {
		t.Run(name, func(t *testing.T) {
			slow(t)
			dir := testenv.Sources(t)
			testenv.Shell(t, dir, bareLinux+c.flags, "clang-22", "ld.lld-22")
			writeScript(t, dir, mappingOf(t, dir)+singleStep(t, dir, c.qemu, "app").branchScript(0))
			sameText(t, profgen(t, dir, "app", "--perfscript=perf.data", "--format=text"), convertIn(t, dir, "sample-text", nil, "app"))
		})
	}
}

// llvm-profgen has no Thumb, and drops the ranges that pass a conditional call or return, or i386's call of the next instruction.
func TestOtherArchitecturesByArithmetic(t *testing.T) {
	for name, c := range map[string]struct{ qemu, flags string }{
		"i386":  {"qemu-i386", "--target=i386-linux-gnu -fPIC"},
		"Arm":   {"qemu-arm", "--target=armv7a-linux-gnueabihf -marm"},
		"Thumb": {"qemu-arm", "--target=armv7a-linux-gnueabihf -mthumb"},
		"RV64":  {"qemu-riscv64", "--target=riscv64-linux-gnu -mno-relax"},
	} {
		t.Run(name, func(t *testing.T) {
			slow(t)
			dir := testenv.Sources(t)
			testenv.Shell(t, dir, bareLinux+"-DEARLY "+c.flags, "clang-22", "ld.lld-22")
			steps, mapping := singleStep(t, dir, c.qemu, "app"), mappingOf(t, dir)
			count := func(profile []byte, pattern string) float64 {
				match := regexp.MustCompile(`(?m)^` + pattern).FindSubmatch(profile)
				if match == nil {
					t.Fatalf("no %s in\n%s", pattern, profile)
				}
				n, _ := strconv.ParseFloat(string(match[1]), 64)
				return n
			}
			const lastOfEarly = `early:.*\n(?: .*\n)*? 7: (\d+)`
			want := map[string]float64{
				`up:\d+:(\d+)`: 325, `down:\d+:(\d+)`: 150, `tail:\d+:(\d+)`: 25, `depth:\d+:(\d+)`: 150, `choose:\d+:(\d+)`: 400, `early:\d+:(\d+)`: 400,
				lastOfEarly: 100, `choose:.*\n(?: .*\n)*? 5: (\d+)`: 50,
			}
			writeScript(t, dir, mapping+steps.branchScript(0))
			profile := convertIn(t, dir, "sample-text", nil, "app")
			for pattern, n := range want {
				// Between two branch stacks a range is lost.
				if got := count(profile, pattern); got > n || got < n-2 {
					t.Errorf("from branches, %s is %v, not %v", pattern, got, n)
				}
			}

			script := []byte(mapping)
			for _, address := range steps.addresses {
				script = fmt.Appendf(script, " %16x\n", address)
			}
			writeScript(t, dir, string(script))
			profile = convertIn(t, dir, "sample-text", nil, "app")
			unit := count(profile, `choose:\d+:(\d+)`) / 400
			for pattern, n := range want {
				// Without call stacks, the entries of what is called through a pointer are only a guess.
				if got := count(profile, pattern) / unit; (got > 1.25*n || got < 0.75*n) && !strings.HasPrefix(pattern, "up") && !strings.HasPrefix(pattern, "down") {
					t.Errorf("from plain samples, %s is %v, not %v", pattern, got, n)
				}
			}
		})
	}
}

func TestWindowsEqualsProfgen(t *testing.T) {
	for name, c := range map[string]struct{ qemu, emulation, flags string }{
		"x86-64": {"qemu-x86_64", "elf_x86_64", "--target=x86_64-pc-windows-msvc"},
		"probes": {"qemu-x86_64", "elf_x86_64", "--target=x86_64-pc-windows-msvc -fno-debug-info-for-profiling -fpseudo-probe-for-profiling"},
		"i386":   {"qemu-i386", "elf_i386", "--target=i686-pc-windows-msvc"},
	} {
		t.Run(name, func(t *testing.T) {
			slow(t)
			dir := testenv.Sources(t)
			testenv.Shell(t, dir, bareWindows+c.flags+linkWindows+" /base:0x400000", "clang-22", "lld-link-22")
			runAsLinux(t, dir, c.emulation)
			const mapping = "PERF_RECORD_MMAP2 5752/0: [0x7ff70000(0x640000) @ 0x1000 00:00 0 0]: r-xp c:\\Users\\me\\app.exe\r\n"
			writeScript(t, dir, mapping+singleStep(t, dir, c.qemu, "app.exe").branchScript(0x7ff70000-0x400000))
			sameText(t, profgen(t, dir, "app.exe", "--perfscript=perf.data", "--format=text"), convertIn(t, dir, "sample-text", nil, "app.exe"))
			sameText(t, profgen(t, dir, "app.exe", "--perfscript=perf.data", "--skip-symbolization"), convertIn(t, dir, "unsymbolized", nil, "app.exe"))
		})
	}
}

// runAsLinux wraps the image of app.exe, as Windows would load it at 0x400000, into the ELF program app.
func runAsLinux(t *testing.T, dir, emulation string) {
	t.Helper()
	f, err := pe.Open(filepath.Join(dir, "app.exe"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	image := make([]byte, 1<<16)
	for _, s := range f.Sections {
		data, _ := s.Data() // a section of zeros has none
		copy(image[s.VirtualAddress:], data)
	}
	entry := f.Symbols[slices.IndexFunc(f.Symbols, func(s *pe.Symbol) bool { return strings.HasSuffix(s.Name, "_start") })]
	if err := os.WriteFile(filepath.Join(dir, "image"), image, 0o666); err != nil {
		t.Fatal(err)
	}
	testenv.Shell(t, dir, fmt.Sprintf("echo 'PHDRS { all PT_LOAD FLAGS(7); } SECTIONS { .data 0x400000 : { *(.data) } :all }' >script; ld.lld-22 -m %s -T script -b binary image -o app -e %d",
		emulation, 0x400000+f.Sections[entry.SectionNumber-1].VirtualAddress+entry.Value), "ld.lld-22")
}
