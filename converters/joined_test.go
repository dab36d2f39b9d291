package converters_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/testing/testenv"
)

// specimen is a small file that a built-in reader takes without a warning.
type specimen struct {
	name string
	data []byte
	text bool
}

func specimens(t *testing.T) []specimen {
	file := func(path string) []byte { return testenv.ReadFile(t, testenv.Path("testdata", path)) }
	written := func(format string) []byte {
		a := try(t, converters.Job{Inputs: []converters.Input{{Path: "-"}}, Stdin: strings.NewReader("main:10:1\n 1: 10\n"), To: format})
		if a.err != nil {
			t.Fatal(a.err)
		}
		return a.output
	}
	recordings := recordingsOf(t, "/no/such/app", 0x30)
	inflated, err := gzip.NewReader(bytes.NewReader(recordings["pprof"]))
	if err != nil {
		t.Fatal(err)
	}
	plainPprof, err := io.ReadAll(inflated)
	if err != nil {
		t.Fatal(err)
	}
	return []specimen{
		{"sample-extbinary", file("sample/line.extbinary"), false}, {"sample-extbinary compressed", file("sample/line.compressed.extbinary"), false},
		{"sample-binary", file("sample/line.binary"), false}, {"gcc-afdo", written("gcc-afdo"), false}, {"gcc-afdo 3", written("gcc-afdo:version=3"), false},
		{"instr-indexed", file("instr/ir-22.profdata"), false}, {"instr-indexed 14", file("instr/ir-14.profdata"), false},
		{"instr-raw", file("instr/ir-22.profraw"), false}, {"symbolmap", written("symbolmap"), false},
		{"memprof-raw", file("heap/one-22.memprofraw"), false}, {"memprof-yaml", file("heap/static.yaml"), true},
		{"instr-indexed heap", file("heap/static.profdata"), false},
		{"perf", file("example/perf.data"), false}, {"perf stream", recordings["perf"], false},
		{"pprof", plainPprof, false}, {"pprof gzip", recordings["pprof"], false}, {"gperftools", file("pprof/calls.gperftools"), false},
		{"sample-text", []byte("main:10:1\n 1: 10\n"), true}, {"sample-text probes", []byte("f:20:1\n 1: 20\n !CFGChecksum: 7\n"), true},
		{"sample-text targets", []byte("g:5:0\n 1: 5 h:5\n"), true}, {"sample-text contexts", []byte("[a:1 @ b]:3:0\n 1: 3\n"), true},
		{"instr-text", []byte(":ir\nmain\n7\n2\n10\n3\n"), true}, {"instr-text front end", []byte(":fe\nmain\n7\n1\n5\n"), true},
		{"perf-script", recordings["perf-script"], true}, {"unsymbolized", []byte("1\n10-20:5\n1\n20->10:4\n"), true},
		{"autofdo-text", []byte("1\n10-20:5\n0\n1\n20->10:4\n// build_id: 0x01\n// /no/such/app\n"), true}, {"folded", []byte("main;f 3\nmain 2\n"), true},
		{"autofdo-text with a heading", []byte("// Please split this file.\n1\n10-20:5\n0\n0\n// /no/such/app\n"), true},
		{"callgrind", []byte("# callgrind format\npositions: instr\nevents: Ir\nob=/no/such/app\n0x10 5\njump=4 *\n*\ntotals: 5\n"), true},
	}
}

// sum merges files, of which the first comes on standard input.
func sum(t *testing.T, first []byte, others ...[]byte) attempt {
	job := converters.Job{Inputs: []converters.Input{{Path: "-"}}, Stdin: bytes.NewReader(first), To: "symbolmap"}
	for _, data := range others {
		job.Inputs = append(job.Inputs, converters.Input{Path: saveAt(t, data, t.TempDir(), "input")})
	}
	a := try(t, job)
	if errors.Is(a.err, parallel.ErrInternal) {
		t.Fatal(a.err)
	}
	return a
}

// sameData leaves out the provenance, which counts two joined texts of perf script as one recording.
func sameData(t *testing.T, a, b []byte) bool {
	plain := func(data []byte) []byte {
		return try(t, converters.Job{Inputs: []converters.Input{{Path: "-"}}, Stdin: bytes.NewReader(data), To: "symbolmap:version=1"}).output
	}
	return bytes.Equal(a, b) || len(plain(a)) > 0 && bytes.Equal(plain(a), plain(b))
}

func (a attempt) silent() bool { return a.err == nil && len(a.warnings) == 0 }

func TestEveryReaderHasASpecimen(t *testing.T) {
	all := specimens(t)
	for _, p := range formats.Builtin() {
		if p.Read != nil && !slices.ContainsFunc(all, func(s specimen) bool { return s.name == p.Name }) {
			t.Errorf("add a file of %s to the specimens", p.Name)
		}
	}
	for _, s := range all {
		if a := sum(t, s.data); !a.silent() {
			t.Errorf("%s: %v, %q", s.name, a.err, a.warnings)
		}
	}
}

func TestJoinedFilesGiveBothOrSaySo(t *testing.T) {
	all := specimens(t)
	for _, first := range all {
		heads := [][]byte{first.data}
		if first.text {
			heads = append(heads, bytes.TrimSpace(first.data))
		}
		for _, second := range all {
			for i, head := range heads {
				joined := sum(t, slices.Concat(head, second.data))
				if joined.silent() && !sameData(t, joined.output, sum(t, first.data, second.data).output) {
					t.Errorf("%s, then %s, is misread in silence (without the last line end: %t)", first.name, second.name, i > 0)
				}
			}
		}
	}
}

// Text that is cut at the end of a line, and a stream at the end of a record, cannot be told from a shorter one.
func TestCutFilesGiveAllOrSaySo(t *testing.T) {
	for _, s := range specimens(t) {
		if s.text || s.name == "perf stream" {
			continue
		}
		whole := sum(t, s.data)
		for size := len(s.data) - 1; size > 0; size -= 1 + len(s.data)/61 {
			if cut := sum(t, s.data[:size]); cut.silent() && !bytes.Equal(cut.output, whole.output) {
				t.Errorf("%s, cut from %d bytes to %d, is misread in silence", s.name, len(s.data), size)
			}
		}
	}
}

// llvm-profdata writes no flag above front-end counters.
func TestFrontEndTextAfterIRTextIsNoticed(t *testing.T) {
	text := func(name string) []byte {
		return testenv.ReadFile(t, testenv.Path("testdata", "instr", name+".proftext"))
	}
	for _, first := range []string{"ir-14", "ir-22", "temporal-22"} {
		for _, second := range []string{"mcdc-19", "mcdc-22"} {
			if joined := sum(t, slices.Concat(text(first), text(second))); joined.silent() {
				t.Errorf("%s, then %s, is misread in silence", first, second)
			}
		}
		if twice := sum(t, slices.Concat(text(first), text(first))); !twice.silent() {
			t.Errorf("%s twice: %v, %q", first, twice.err, twice.warnings)
		}
	}
}
