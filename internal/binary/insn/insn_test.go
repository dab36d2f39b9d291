package insn

import (
	"encoding/hex"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/arch/x86/x86asm"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/testing/testenv"
)

func TestTablesAreWhole(t *testing.T) {
	if len(oneByte) != 256 || len(twoBytes) != 256 {
		t.Errorf("the tables have %d and %d entries", len(oneByte), len(twoBytes))
	}
}

// The bytes are llvm-mc's. Each is followed by a ret, which a wrong length would swallow.
func TestUnusualEncodings(t *testing.T) {
	for text, code := range map[string]string{
		"endbr64": "f30f1efa", "vzeroupper": "c5f877", "rdpkru": "0f01ee", "rdseed eax": "0fc7f8",
		"movabs rax": "48b80102030405060708", "mov ax": "66b80102", "movabs eax, [address]": "a10102030405060708",
		"test byte": "f60001", "not byte": "f610", "enter": "c8010002", "extrq": "660f78c00102", "pfadd": "0f0fc19e",
		"vpternlogd": "62f37d4825c096", "vpshufd": "c5fd70c01b", "vprotd": "8fe878c2c001", "pop [rax]": "8f00",
		"vaddph": "62f57c4858c0", "add r16, r17": "d55801c8", "add r18d, r17d, 256": "62fc6c1081c100010000",
	} {
		data, _ := hex.DecodeString(code + "c3")
		if got := decodeAMD64(data); int(got.Size) != len(data)-1 || got.Kind != Plain {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

func TestLengthsEqualThoseOfXArch(t *testing.T) {
	f, err := objfile.Open(testenv.Path("testdata", "example", "app"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	code, _ := f.Section(".text").Data()
	compared := 0
	for len(code) > 0 {
		got := decodeAMD64(code)
		if want, err := x86asm.Decode(code, 64); err == nil && want.Op != 0 {
			if compared++; want.Len != int(got.Size) {
				t.Fatalf("%v: got %+v", want, got)
			}
		}
		code = code[got.Size:]
	}
	if compared < 300 {
		t.Errorf("only %d instructions were compared", compared)
	}
}

// The C libraries hold hand-written code for every vector extension.
func TestEqualsObjdump(t *testing.T) {
	if testing.Short() {
		t.Skip("disassembles the C library")
	}
	for arch, path := range map[objfile.Arch]string{objfile.AMD64: "/usr/lib/x86_64-linux-gnu/libc.so.6", objfile.ARM64: "/usr/aarch64-linux-gnu/lib/libc.so.6"} {
		testenv.Need(t, path, "llvm-objdump-22")
		listing, err := exec.Command("llvm-objdump-22", "--debug-file-directory", t.TempDir(), "-d", "-j", ".text", path).Output()
		if err != nil {
			t.Fatal(err)
		}
		compared := 0
		for line := range strings.Lines(string(listing)) {
			if head, text, found := strings.Cut(line, "\t"); found && strings.HasPrefix(head, " ") && !strings.Contains(text, "<unknown>") {
				compareLine(t, arch, head, strings.Fields(text))
				compared++
			}
		}
		if compared < 100000 {
			t.Errorf("%s: only %d instructions were compared", path, compared)
		}
	}
}

var conditional = regexp.MustCompile(`^(j|loop|b\.|[ct]bn?z$)`)

func compareLine(t *testing.T, arch objfile.Arch, head string, words []string) {
	addressText, bytesText, _ := strings.Cut(strings.TrimSpace(head), ":")
	address, _ := strconv.ParseUint(addressText, 16, 64)
	code, _ := hex.DecodeString(strings.ReplaceAll(bytesText, " ", ""))
	if arch == objfile.ARM64 {
		slices.Reverse(code)
	}
	if len(words) > 1 && slices.Contains([]string{"rep", "repne", "notrack", "addr32"}, words[0]) {
		words = words[1:]
	}
	want, indirect := Plain, len(words) > 1 && words[1][0] == '*'
	switch name := strings.TrimSuffix(words[0], "q"); {
	case name == "call" && indirect, name == "blr":
		want = IndirectCall
	case name == "jmp" && indirect, name == "br":
		want = IndirectJump
	case name == "call", name == "bl":
		want = Call
	case name == "jmp", name == "b":
		want = Jump
	case name == "ret":
		want = Return
	case conditional.MatchString(words[0]):
		want = Branch
	}
	got := For(arch)(append(code, make([]byte, 32)...))
	if int(got.Size) != len(code) || max(got.Kind, Trap) != max(want, Trap) || got.Kind == Invalid {
		t.Fatalf("%x %v: got %+v, want kind %d", code, words, got, want)
	}
	if target := "0x" + strconv.FormatUint(address+uint64(got.Distance), 16); (want == Call || want == Jump || want == Branch) && !slices.Contains(words, target) {
		t.Fatalf("%v: got the target %s", words, target)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x0f\x84"))
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, decode := range []Decoder{decodeAMD64, decodeARM64} {
			if len(code) > 0 && (decode(code).Size == 0 || int(decode(code).Size) > min(len(code), 15)) {
				t.Errorf("%x: got %+v", code, decode(code))
			}
		}
	})
}
