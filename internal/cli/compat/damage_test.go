package compat

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func TestDamageIsReportedInThePeersWords(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	raw := testenv.ReadFile(t, testenv.Path("testdata", "instr", "ir-22.profraw"))
	// Version 10 has a header of 16 words, then build ids, records of 64 bytes, padding and counters.
	word := func(i int) int { return int(binary.LittleEndian.Uint64(raw[8*i:])) }
	binary.LittleEndian.PutUint64(raw[16*8+word(2)+64*word(3)+word(4):], 1<<57)
	d.write("corrupt", string(raw))
	const f = "f\n1\n1\n5\n"
	for name, text := range map[string]string{
		"counter": "f\n1\n2\n3\nx\n", "cut": "f\n1\n2\n3\n", "size": f + "$1.5\n1\n", "byte": f + "$1\n1.5\n",
		"short": f + "$1\n1\n", "long": f + "$2\n1\n2\n", "twice": ":ir\n" + f + "1\n1\n1\n2\n8:3\n8:4\n",
	} {
		d.write(name, text)
	}
	const excessive = "corrupt: excessively large counter value suggests corrupted profile data: 144115188075855872"
	for line, words := range map[string][]string{
		"merge -o out corrupt instr/ir-22.profraw":                    {excessive},
		"merge -o out --weighted-input=2,corrupt":                     {excessive},
		"merge -o out corrupt --failure-mode=all":                     {excessive},
		"merge -o out corrupt instr/ir-22.profraw --failure-mode=all": {excessive},
		"merge -o out counter":                                        {"warning: counter: malformed instrumentation profile data", "error: no profile can be merged"},
		"merge -o out counter short --failure-mode=all":               {"counter: malformed instrumentation profile data"},
		"show counter":             {"error: counter: malformed instrumentation profile data"},
		"show cut":                 {"error: cut: truncated profile data"},
		"merge -o out size":        {"malformed instrumentation profile data: number of bitmap bytes is not a valid integer"},
		"merge -o out byte":        {"malformed instrumentation profile data: bitmap byte is not a valid integer"},
		"merge -o out short long":  {"f: function bitmap size change detected (bitmap size mismatch)"},
		"merge -o out twice twice": {"warning: invalid profile created"},
	} {
		peer, ours := d.both(profdata, "$TOOL "+line)
		d.expect(peer.stderr, words...)
		if d.expect(ours.stderr, words...); peer.status != ours.status {
			t.Errorf("%q ends with %d, and in the peer with %d", line, ours.status, peer.status)
		}
	}
	const text = "ours/llvm-profdata merge --text --failure-mode=all instr/ir-22.profraw"
	if got, want := d.run(text+" corrupt"), d.run(text); got != want || !strings.Contains(got, "main") {
		t.Errorf("the corrupt file is not left out whole:\n%s", got)
	}
}
