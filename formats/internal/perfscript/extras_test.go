package perfscript

import (
	"strings"
	"testing"
)

// The lines are laid out as perf 6.1 prints them.
func TestFurtherFieldsChangeNothing(t *testing.T) {
	const (
		ip      = "           500030"
		heading = "             app     7 [001]   1.600000: cycles:u: "
		regs    = " ABI:2    AX:0x5    BX:0x12cd7 "
		zero    = "               0"
		listing = "\tmain+111:\tapp.c:61\n\t0000000000500020\tinsn: e8 cc fd ff ff          \t# PRED\n|61   f(\"PERF_RECORD_MMAP 0x1/0x2\");\n" +
			"\tadd:\n\t0000000000500030\tinsn: 55 \n\t... not reaching sample ...\n"
		frames = "\t            1030 f (/my dir/app)\n%\t            1105 main (/my dir/app)\n%"
	)
	stack := func(srcline string) string { return strings.ReplaceAll(frames, "%", srcline) }
	for name, c := range map[string]struct{ plain, further string }{
		"srcline":                    {ip + "\n", ip + "\n  app.c:61\n"},
		"srcline with spaces":        {heading + ip + "\n", heading + ip + "\n  /my dir/app.c:61\n"},
		"srcline of no line":         {ip + "\n" + ip + "\n", ip + "\n  [kernel.kallsyms][ffffffff823b978b]\n" + ip + "\n  main+12\n"},
		"srcline and branches":       {ip + branches, ip + "\n  app.c:45" + branches},
		"srcline, pid and branches":  {"    7 " + ip + branches, "    7 " + ip + "\n  :0" + regs + branches},
		"a command like a srcline":   {"               a " + ip + "\n", "  kworker/u16:12 " + ip + "\n"},
		"registers and phys_addr":    {ip + "\n", ip + regs + zero + " 4K\n"},
		"addr and weight":            {heading + ip + "\n", heading + zero + zero + ip + " f (/my dir/app) ilen: 1 insn: 55\n"},
		"the target of a branch":     {heading + ip + "\n", heading + ip + " f (/my dir/app) =>           500400 g (/my dir/app)\n"},
		"brstackinsn and srccode":    {ip + branches, ip + branches + listing + "\n"},
		"stacks with srcline":        {"\n" + stack("") + withDSO, "\n" + stack("  app.c:33\n") + withDSO},
		"stacks with registers":      {"\n" + stack("") + withDSO, "\n" + stack("") + regs + withDSO},
		"stacks with addr and insn":  {"\n" + stack("") + "\n", zero + "\n" + stack("") + " insn: 0f 87\n|33 switch (state) {\n"},
		"stacks with phys_addr":      {"\n" + stack("") + "\n", "\n" + stack("") + zero + "\n"},
		"inlined frames and srcline": {"\n" + stack("") + "\n", "\n\t            1030 mix\n  work.h:5 (inlined)\n" + stack("  app.c:33\n") + "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			const kinds = "event hit range branch stack tally warning"
			want := mustRead(t, "", mapApp+strings.Repeat(c.plain, 3))
			if want.Expect(t, "warning"); len(want.Select("hit")) != 1 {
				t.Fatalf("the plain text gives %q", want.Lines)
			}
			mustRead(t, "", mapApp+strings.Repeat(c.further, 3)).Expect(t, kinds, want.Select(kinds)...)
		})
	}
}

// The mark is of the lone address above it, which is a sample and no frame of the stack that follows.
func TestInlinedSrclineAboveAStack(t *testing.T) {
	mustRead(t, "", mapApp+"           500030\n  work.h:5 (inlined)\n\t          500030 f (/my dir/app)\n\t          500105 main (/my dir/app)\n").
		Expect(t, "hit stack", "hit /my dir/app 1030 x1", "stack /my dir/app+1030 /my dir/app+1105 x1")
}
