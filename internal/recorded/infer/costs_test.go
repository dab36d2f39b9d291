package infer

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/binary/objfile"
)

// timed is a loop body in which four instructions retire in each cycle, and a cycle draws n samples.
func timed(n int) string { return strings.Repeat(fmt.Sprintf(" @%d op @0 op*3 ", n), 6) }

// The two functions run equally often. G takes 17 times as long.
func TestAStallIsTimeAndNoExecution(t *testing.T) {
	forEachArch(t, func(t *testing.T, arch objfile.Arch) {
		e := assemble(arch, "F:"+timed(50)+"load @50 op"+timed(50)+"ret G:"+timed(50)+"load @10451 op"+timed(50)+"ret").estimate(t, 1)
		wantNear(t, "the ratio", e.at("G")/e.at("F"), 1, 0.3)
	})
}

func TestTimerSamplesKeepTheirProportions(t *testing.T) {
	forEachArch(t, func(t *testing.T, arch objfile.Arch) {
		e := assemble(arch, "F:"+timed(400)+"if>often seldom:"+timed(100)+"ret often:"+timed(300)+"ret OTHER: @1 ret").estimate(t, 1)
		wantNear(t, "the odds", e.at("often")/e.at("F"), 0.75, 0.02)
	})
}

func TestEvenSamplesAreToldFromATimers(t *testing.T) {
	for text, want := range map[string]bool{"@7 op*9": true, "@1 op @2 op @0 op*2 @1 op*3": true, timed(3): false} {
		s := assemble(objfile.AMD64, "F: "+text+" ret")
		if got := evenlySampled([]*graph{new(builder).build(&s.Program, s.Functions[0], s.hits, 1)}); got != want {
			t.Errorf("%s is even: %t", text, got)
		}
	}
}

// One processor shows the time of a branch that is not taken at the next instruction, and another never does.
func TestCostsAreLearnt(t *testing.T) {
	learnt := func(samples int) float64 {
		s := assemble(objfile.AMD64, "F: "+strings.Repeat(fmt.Sprintf("@0 if>end @%d op", samples)+timed(40), 200)+"end: @0 ret")
		g := new(builder).build(&s.Program, s.Functions[0], s.hits, 1)
		c := newCosts([]*graph{g})
		g.start(nil, c)
		for range rounds {
			g.weigh(c)
			g.step(false)
			c.learn([]*graph{g})
		}
		return c.of(slot{class: atFallThrough}).typical
	}
	if usual, never, always := usualCosts[atFallThrough].typical, learnt(0), learnt(80); never > usual/2 || always < 1.5*usual {
		t.Errorf("from %g, the cost has become %g and %g", usual, never, always)
	}
}

// The encodings are llvm-mc's.
func TestOperations(t *testing.T) {
	const rax, rcx, rdx, rbx, rdi, r8, r9, r15 = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 7, 1 << 8, 1 << 9, 1 << 15
	for _, test := range []struct {
		text, code string
		want       operation
	}{
		{"movl (%r15,%rdi,4), %r8d", "458b04bf", operation{work: loads, address: r15 | rdi, writes: r8}},
		{"movq 8(%rsp), %rax", "488b442408", operation{work: loads, writes: rax}},
		{"movl 0(%rip), %ecx", "8b0d00000000", operation{work: loads, writes: rcx}},
		{"movzbl (%rax), %edx", "0fb610", operation{work: loads, address: rax, writes: rdx}},
		{"cmpl $0, (%rbx)", "833b00", operation{work: loads, address: rbx}},
		{"movq %r9, (%rdi)", "4c890f", operation{work: stores, address: rdi}},
		{"vmovups %ymm0, (%r8)", "c4c17c1100", operation{work: stores, vector: true, address: r8}},
		{"cmovel %ecx, %eax", "0f44c1", operation{selects: true, reads: rax | rcx, writes: rax}},
		{"addq %rcx, %rax", "4801c8", operation{reads: rax | rcx, writes: rax}},
		{"shlq $4, %r15", "49c1e704", operation{reads: r15, writes: r15}},
		{"leaq (%rax,%rdx,2), %rdi", "488d3c50", operation{reads: rax | rdx, writes: rdi}},
		{"movq %rdi, %rbx", "4889fb", operation{work: copies, reads: rdi | rbx, writes: rbx}},
		{"imull %ecx, %eax", "0fafc1", operation{work: multiplies, reads: rax | rcx, writes: rax}},
		{"idivl %ecx", "f7f9", operation{work: crawls}},
		{"pushq %r15", "4157", operation{work: pushes}},
		{"popq %r15", "415f", operation{work: pops, writes: r15}},
	} {
		code, _ := hex.DecodeString(test.code)
		if got := describeAMD64(code); got != test.want {
			t.Errorf("%s is %+v, want %+v", test.text, got, test.want)
		}
	}
	const x0, x1, x2 = 1, 1 << 1, 1 << 2
	for _, test := range []struct {
		text string
		word uint32
		want operation
	}{
		{"ldr x0, [x1, x2]", 0xf8626820, operation{work: loads, address: x1 | x2, writes: x0}},
		{"ldrsw x0, [x1]", 0xb9800020, operation{work: loads, address: x1, writes: x0}},
		{"ldr x0, [sp, #8]", 0xf94007e0, operation{work: loads, writes: x0}},
		{"str x0, [x1]", 0xf9000020, operation{work: stores, address: x1}},
		{"add x0, x1, x2", 0x8b020020, operation{reads: x1 | x2, writes: x0}},
		{"mov x0, x1", 0xaa0103e0, operation{work: copies, writes: x0}},
		{"mul x0, x1, x2", 0x9b027c20, operation{work: multiplies, writes: x0}},
		{"sdiv x0, x1, x2", 0x9ac20c20, operation{work: crawls, writes: x0}},
	} {
		if got := describeARM64(binary.LittleEndian.AppendUint32(nil, test.word)); got != test.want {
			t.Errorf("%s is %+v, want %+v", test.text, got, test.want)
		}
	}
	if len(oneByteWork) != 256 || len(twoBytesWork) != 256 {
		t.Error("a table has not one entry for each opcode")
	}
}

// The way in line has a third of the samples, but all at one instruction just after the branch.
func TestAMispredictionIsNoExecution(t *testing.T) {
	forEachArch(t, func(t *testing.T, arch objfile.Arch) {
		e := assemble(arch, "F:"+timed(400)+"if>often seldom: op @1201 op"+timed(20)+"jump>end often:"+timed(380)+"end:"+timed(400)+"ret").estimate(t, 1)
		wantNear(t, "the odds", e.at("seldom")/e.at("F"), 0.05, 0.03)
	})
}

func TestTraits(t *testing.T) {
	// mov %rdi, %rbx; cmp %rcx, (%rdi,%rax,8); cmove %ecx, %eax; mov (%rax), %rax; inc %eax; mulsd %xmm3, %xmm4
	s := assemble(objfile.AMD64, "F: op #4889fb #48390cc7 #0f44c1 load op #f20f59e3 if>F ret")
	var got []traits
	for _, slot := range new(builder).build(&s.Program, s.Functions[0], nil, 1).blocks[0].slots {
		got = append(got, slot.traits)
	}
	want := []traits{0, 0, 0, indexed | probing | pastCopy, selecting | fed, fed, pastStall, vectorial | fusible}
	if !slices.Equal(got, want) {
		t.Errorf("the traits are %08b, want %08b", got, want)
	}
}
