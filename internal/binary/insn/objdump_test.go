package insn

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/testing/testenv"
)

// syntax gives kinds to the instructions of llvm-objdump. The first pattern that fits decides.
type syntax []struct {
	pattern string
	kind    Kind
}

const (
	condition = `(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)`
	popsPC    = `(\.w)? (\{.*pc\}|sp!?, \{.*pc\}|pc, \[sp)`
)

var (
	syntaxX86 = syntax{
		{`((notrack|addr32) )?l?call. \*`, IndirectCall}, {`((notrack|addr32) )?l?jmp.? \*`, IndirectJump},
		{`(addr32 )?call`, Call}, {`jmp`, Jump}, {`(rep(ne)? )?ret`, Return}, {`(j|loop)`, Branch},
	}
	syntaxARM64 = syntax{{`blr `, IndirectCall}, {`br `, IndirectJump}, {`bl `, Call}, {`b `, Jump}, {`ret`, Return}, {`(b\.|[ct]bn?z )`, Branch}}
	syntaxARM   = syntax{
		{`(b` + condition + `(\.w)?|cbn?z) `, Branch}, {`b(\.w)? `, Jump}, {`blx? 0x`, Call}, {`blx `, IndirectCall}, {`blx?` + condition + ` `, ConditionalCall},
		{`(bx lr|mov pc, lr|(pop|ldm(db)?|ldr)` + popsPC + `)`, Return},
		{`(bx` + condition + ` lr|mov` + condition + ` pc, lr|(pop|ldm(db)?|ldr)` + condition + popsPC + `)`, ConditionalReturn},
		{`(bx|tb[bh]|(ldr|(and|eor|sub|rsb|add|adc|sbc|rsc|orr|mov|bic|mvn|lsl|lsr|asr|ror|rrx)s?)` + condition + `?(\.w)? pc,|ldm.*pc\})`, IndirectJump},
	}
	syntaxRISCV = syntax{
		{`(ret|jr t0)`, Return}, {`jr .*<`, Jump}, {`jr `, IndirectJump}, {`j `, Jump}, {`jal(r .*<| )`, Call}, {`jalr `, IndirectCall}, {`b(eq|ne|lt|ge|gt|le)[uz]? `, Branch},
	}
)

// The C libraries hold hand-written code for every vector extension.
func TestEqualsObjdump(t *testing.T) {
	if testing.Short() {
		t.Skip("disassembles C libraries")
	}
	const someCode = "--stop-address=0x40000"
	for name, c := range map[string]struct {
		arch   objfile.Arch
		mode   mode
		syntax syntax
		args   string
	}{
		"x86-64":  {objfile.AMD64, codeMode, syntaxX86, "/usr/lib/x86_64-linux-gnu/libc.so.6"},
		"AArch64": {objfile.ARM64, codeMode, syntaxARM64, "/usr/aarch64-linux-gnu/lib/libc.so.6"},
		"i386":    {objfile.I386, codeMode, syntaxX86, "/usr/lib32/libc.so.6 --stop-address=0x48000"},
		"Arm":     {objfile.ARM, codeMode, syntaxARM, "/usr/arm-linux-gnueabi/lib/libc.so.6 --triple=armv7a " + someCode},
		"Thumb":   {objfile.ARM, thumbMode, syntaxARM, "/usr/arm-linux-gnueabihf/lib/libc.so.6 --triple=thumbv7a " + someCode},
		"RISC-V":  {objfile.RISCV64, codeMode, syntaxRISCV, "/usr/riscv64-linux-gnu/lib/libc.so.6 " + someCode},
	} {
		t.Run(name, func(t *testing.T) {
			args := strings.Fields(c.args)
			testenv.Need(t, args[0])
			listing := testenv.Run(t, ".", "llvm-objdump-22", append(args, "--debug-file-directory", t.TempDir(), "-d", "-j", ".text")...)
			kindOf, compared, at := c.syntax.compile(), 0, place{mode: c.mode}
			for line := range strings.Lines(string(listing)) {
				head, text, found := strings.Cut(line, "\t")
				if !found || !strings.HasPrefix(head, " ") || strings.Contains(text, "<unknown>") {
					continue
				}
				var code []byte
				var got Instruction
				at.address, code = parseBytes(head)
				got, at.carry = architectures[c.arch].decode(append(code, make([]byte, 32)...), at)
				words := strings.Fields(text)
				want := kindOf(strings.Join(words, " "))
				if string(code) == "\xe8\x00\x00\x00\x00" && c.arch == objfile.I386 {
					want = Plain
				}
				if next := fmt.Sprintf("%#x", at.address+uint64(len(code))); want == Jump && slices.Contains(words, next) && (c.arch == objfile.ARM || c.arch == objfile.RISCV64) {
					want = Branch
				}
				if int(got.Size) != len(code) || max(got.Kind, Trap) != max(want, Trap) || got.Kind == Invalid {
					t.Fatalf("%sgot %+v, want kind %d", line, got, want)
				}
				target := "0x" + strconv.FormatUint((at.address+uint64(got.Distance))&0xffffffff, 16)
				if (want == Call || want == Jump || want == Branch) && !slices.Contains(words, target) {
					t.Fatalf("%sgot the target %s", line, target)
				}
				compared++
			}
			if compared < 25000 {
				t.Errorf("only %d instructions were compared", compared)
			}
		})
	}
}

func (s syntax) compile() func(text string) Kind {
	var patterns []*regexp.Regexp
	for _, rule := range s {
		patterns = append(patterns, regexp.MustCompile("^"+rule.pattern))
	}
	return func(text string) Kind {
		if !strings.Contains("abcjlnrt", text[:1]) && !strings.Contains(text, "pc") { // saves most of the time
			return Plain
		}
		if i := slices.IndexFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(text) }); i >= 0 {
			return s[i].kind
		}
		return Plain
	}
}

// parseBytes takes an address, and bytes or little-endian words.
func parseBytes(head string) (address uint64, code []byte) {
	addressText, words, _ := strings.Cut(strings.TrimSpace(head), ":")
	address, _ = strconv.ParseUint(addressText, 16, 64)
	for word := range strings.FieldsSeq(words) {
		data, _ := hex.DecodeString(word)
		slices.Reverse(data)
		code = append(code, data...)
	}
	return address, code
}
