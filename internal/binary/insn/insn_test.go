package insn

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"os"
	"slices"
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
		if got := decodeX86(data, false); int(got.Size) != len(data)-1 || got.Kind != Plain {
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
		got := decodeX86(code, false)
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

// The bytes are llvm-mc's, each followed by a ret.
func TestEncodingsOfOnlyI386(t *testing.T) {
	for text, code := range map[string]string{
		"inc eax": "40", "dec di": "664f", "pusha": "60", "aam": "d40a", "bound": "6200", "les": "c44008", "vzeroupper": "c5f877",
		"mov eax, [address]": "a101020304", "mov eax, [short address]": "67a10102", "mov eax, [bx+si+256]": "678b800001",
		"mov ecx, [short address]": "678b0e0102", "vpternlogd": "62f37d4825c096", "call next": "e800000000",
	} {
		data, _ := hex.DecodeString(code + "c3")
		if got, _ := (i386{}).decode(data, place{}); int(got.Size) != len(data)-1 || got.Kind != Plain {
			t.Errorf("%s: got %+v", text, got)
		}
	}
}

// The bytes are llvm-mc's.
func TestModesAndCarries(t *testing.T) {
	for _, c := range []struct {
		arch    objfile.Arch
		text    string
		code    string
		symbols []objfile.Symbol
		want    []Instruction
	}{{
		objfile.ARM, "bxeq lr; $t: itt ne; blxne r0; popne {pc}; bx lr; $d: .word; $a: bx lr", "1eff2f01" + "1cbf804700bd7047" + "70477047" + "1eff2fe1",
		[]objfile.Symbol{{Name: "f", Address: 4, Function: true, Thumb: true}, {Name: "$d.1", Address: 12}, {Name: "$d", Address: 16}, {Name: "$a", Address: 16}},
		[]Instruction{{4, ConditionalReturn, 0}, {2, Plain, 0}, {2, ConditionalCall, 0}, {2, ConditionalReturn, 0}, {2, Return, 0}, {2, Trap, 0}, {2, Trap, 0}, {4, Return, 0}},
	}, {
		objfile.RISCV64, "auipc ra, 1; jalr -8(ra); jalr -8(ra); c.addiw a0, 1", "97100000e78080ffe78080ff0525", nil,
		[]Instruction{{4, Plain, 0}, {4, Call, 4096 - 8 - 4}, {4, IndirectCall, 0}, {2, Plain, 0}},
	}, {
		objfile.RISCV32, "c.jal 1568; c.j 2", "052509a0", nil, []Instruction{{2, Call, 1568}, {2, Branch, 2}},
	}} {
		code, _ := hex.DecodeString(c.code)
		var got []Instruction
		for _, decoded := range Sweep(c.arch, MarksOf(c.arch, c.symbols), 0, code) {
			got = append(got, decoded)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.text, got, c.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x66\x0f\x84"))
	f.Fuzz(func(t *testing.T, code []byte) {
		for arch := range architectures {
			for _, marks := range []Marks{nil, {{0, thumbMode}}, {{3, dataMode}, {6, thumbMode}}} {
				end := uint64(0)
				for address, decoded := range Sweep(arch, marks, 0, code) {
					if address != end || decoded.Size == 0 || decoded.Size > 15 {
						t.Fatalf("%s, %x: got %+v at %d", arch, code, decoded, address)
					}
					end += uint64(decoded.Size)
				}
				if end != uint64(len(code)) {
					t.Errorf("%s, %x: it ends at %d", arch, code, end)
				}
			}
		}
	})
}

func TestPlainFormsEqualTheFullDecoder(t *testing.T) {
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	for i := range 1 << 18 {
		code := [][]byte{nil, {0x0f}, {0x40 | byte(random.IntN(16))}, {0x40 | byte(random.IntN(16)), 0x0f}}[i>>16]
		code = binary.LittleEndian.AppendUint16(code, uint16(i))
		code = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(code, random.Uint64()), random.Uint64())
		if got, done := decodePlain(plainForms(), code); done {
			if taken++; got != decodeX86(code, false) {
				t.Fatalf("% x: got %v, want %v", code, got, decodeX86(code, false))
			}
		}
	}
	if taken < 1<<17 {
		t.Errorf("only %d are plain", taken)
	}
}

func BenchmarkDecode(b *testing.B) {
	self, err := objfile.Open(os.Args[0])
	if err != nil || self.Arch != objfile.AMD64 || !self.Has(".text") {
		b.Skip("needs its own code, for x86-64")
	}
	defer self.Close()
	code, _ := self.Section(".text").Data()
	for name, forms := range map[string]*[512]plainForm{"plain": plainForms(), "full": nil} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				for at := 0; at < len(code); {
					var decoded Instruction
					if forms != nil {
						decoded, _ = decodePlain(forms, code[at:])
					}
					if decoded.Kind == Invalid {
						decoded = decodeX86(code[at:], false)
					}
					at += int(decoded.Size)
				}
			}
		})
	}
}
