package converters_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func exampleFile(name string) string { return testenv.Path("testdata", "example", name) }

// install copies a program of the example, and may hide its build id.
func install(t *testing.T, name string, withID bool, path ...string) string {
	t.Helper()
	data := testenv.ReadFile(t, exampleFile(name))
	if !withID {
		data = bytes.Replace(data, []byte("\x03\x00\x00\x00GNU\x00"), []byte("\x03\x00\x00\x00XXX\x00"), 1)
	}
	return saveAt(t, data, path...)
}

func saveAt(t *testing.T, data []byte, elements ...string) string {
	t.Helper()
	path := filepath.Join(elements...)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// attempt is the output, the warnings and the error of a job.
type attempt struct {
	output   []byte
	warnings []string
	err      error
}

func try(t *testing.T, job converters.Job) attempt {
	var out bytes.Buffer
	job.Plugins, job.Output, job.Stdout = slices.Concat(job.Plugins, formats.Builtin(), converters.Builtin()), "-", &out
	result, err := converters.Run(t.Context(), job)
	a := attempt{output: out.Bytes(), err: err}
	for _, warning := range result.Warnings {
		a.warnings = append(a.warnings, warning.Code)
	}
	return a
}

// recordedApp returns the counts of the example's program.
func recordedApp(t *testing.T) *symbolmap.Binary {
	result, err := converters.Run(t.Context(), converters.Job{Plugins: formats.Builtin(), Inputs: []converters.Input{{Path: exampleFile("perf.data")}}})
	if err != nil {
		t.Fatal(err)
	}
	all := slices.Collect(result.Map.Addresses.Binaries())
	return all[slices.IndexFunc(all, func(b *symbolmap.Binary) bool { return strings.HasSuffix(b.ID().Path, "/app") })]
}

// replay returns a job whose input has the counts of a binary under each of the ids.
func replay(from *symbolmap.Binary, ids ...symbolmap.BinaryID) converters.Job {
	read := func(context.Context, *plugins.Env, plugins.Input, io.Reader) (*symbolmap.Map, error) {
		m := &symbolmap.Map{}
		for _, id := range ids {
			b := m.Addresses.Binary(id)
			for offset, n := range from.Hits() {
				b.AddHit(offset, n)
			}
			for r, n := range from.Ranges() {
				b.AddRange(r, n)
			}
			for branch, n := range from.Branches() {
				b.AddBranch(branch, n)
			}
		}
		return m, nil
	}
	return converters.Job{
		Plugins: []plugins.Plugin{{Name: "replay", Read: plugins.ReadEach(read)}},
		From:    "replay", Inputs: []converters.Input{{Path: exampleFile("app.c")}},
	}
}

// writersOfRecordings returns the built-in writers that make something of the example's recording.
func writersOfRecordings(t *testing.T) (names []string) {
	for _, p := range formats.Builtin() {
		job := converters.Job{Inputs: []converters.Input{{Path: exampleFile("perf.data")}}, Binaries: []string{exampleFile("app")}, To: p.Name}
		if p.Write != nil && try(t, job).err == nil {
			names = append(names, p.Name)
		}
	}
	for _, name := range []string{"sample-text", "gcc-afdo", "unsymbolized", "pprof", "go-pgo", "html"} {
		if !slices.Contains(names, name) {
			t.Fatalf("%s does not write the example", name)
		}
	}
	return names
}

func TestEveryWriterPairsAlike(t *testing.T) {
	dir, app := t.TempDir(), recordedApp(t)
	ran, other := install(t, "app", true, dir, "v1", "app"), install(t, "app-probes", true, dir, "v2", "app")
	right, wrong := install(t, "app", false, dir, "right", "app"), install(t, "app-probes", false, dir, "wrong", "app")
	renamed := install(t, "app", true, dir, "app.copy")
	type ids = []symbolmap.BinaryID
	withID, elsewhere := ids{app.ID()}, symbolmap.BinaryID{Path: "/no/such/place/app"}
	writers, codes := writersOfRecordings(t), []string{"paired-by-name", "other-build", "unused-binary", "binary-mismatch", "rebuilt-binary"}
	for name, test := range map[string]struct {
		recorded           ids
		binaries           []string
		warning, wantError string
	}{
		"the right build without its id": {recorded: withID, binaries: []string{right}, warning: "paired-by-name"},
		"a wrong build without an id":    {recorded: withID, binaries: []string{wrong}, warning: "paired-by-name", wantError: "do not fit its code"},
		"a wrong build":                  {recorded: withID, binaries: []string{other}, wantError: "is another build than the recorded"},
		"a wrong build, none recorded":   {recorded: ids{elsewhere}, binaries: []string{other}, wantError: "do not fit its code"},
		"a wrong build in place":         {recorded: ids{{Path: other}}, wantError: "do not fit its code"},
		"another program":                {recorded: withID, binaries: []string{exampleFile("app-probes")}, wantError: "no sample is in"},
		"one too many":                   {recorded: withID, binaries: []string{ran, exampleFile("app-probes")}, warning: "unused-binary"},
		"in place":                       {recorded: ids{{Path: ran}}},
		"a renamed copy":                 {recorded: ids{{Path: ran}}, binaries: []string{renamed}},
		"the exact path wins":            {recorded: ids{{Path: ran}, {Path: other}, elsewhere}, binaries: []string{ran}, warning: "other-build"},
		"two namesakes":                  {recorded: ids{elsewhere, {Path: "/no/other/place/app"}}, binaries: []string{ran}, warning: "paired-by-name"},
		"a tie":                          {recorded: ids{elsewhere}, binaries: []string{ran, other}, wantError: "could be any of"},
	} {
		for _, writer := range writers {
			t.Run(name+"/"+writer, func(t *testing.T) {
				if writer == "symbolmap" && test.binaries == nil {
					return // it keeps the addresses
				}
				job := replay(app, test.recorded...)
				job.Binaries, job.To = test.binaries, writer
				got := try(t, job)
				if (got.err != nil) != (test.wantError != "") || got.err != nil && !strings.Contains(got.err.Error(), test.wantError) {
					t.Errorf("got the error %v, want %q", got.err, test.wantError)
				}
				warnings := slices.DeleteFunc(slices.Compact(got.warnings), func(code string) bool { return !slices.Contains(codes, code) })
				if !slices.Equal(warnings, strings.Fields(test.warning)) {
					t.Errorf("got the warnings %q, want %q", warnings, test.warning)
				}
				if writer == "sample-text" && got.err == nil && name != "two namesakes" {
					sameText(t, testenv.ReadFile(t, exampleFile("expected/lines.txt")), got.output)
				}
			})
		}
	}
}

// recordingsOf returns, for each reader that names binaries, a recording without build ids of one sample in a program.
func recordingsOf(t *testing.T, path string, offset uint64) map[string][]byte {
	const start, size, pid = 0x500000, 0x10000, 7
	pack := func(values ...any) (data []byte) {
		for _, value := range values {
			var err error
			if data, err = binary.Append(data, binary.LittleEndian, value); err != nil {
				t.Fatal(err)
			}
		}
		return data
	}
	record := func(kind uint32, body []byte) []byte { return pack(kind, uint16(2), uint16(8+len(body)), body) }
	const attr, mmap, sample, ipAndTID = 64, 1, 9, 3
	name := append([]byte(path), make([]byte, 8-len(path)%8)...)
	perf := slices.Concat([]byte("PERFILE2"), pack(uint64(16)),
		record(attr, pack([]uint32{0, 64}, []uint64{0, 1000, ipAndTID, 0, 0, 0, 0})),
		record(mmap, pack([]uint32{pid, pid}, []uint64{start, size, 0}, name)),
		record(sample, pack(start+offset, []uint32{pid, pid})))

	mapping := &profile.Mapping{ID: 1, Start: start, Limit: start + size, File: path}
	location := &profile.Location{ID: 1, Mapping: mapping, Address: start + offset}
	var pprof bytes.Buffer
	if err := (&profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}}, Mapping: []*profile.Mapping{mapping}, Location: []*profile.Location{location},
		Sample: []*profile.Sample{{Location: []*profile.Location{location}, Value: []int64{1}}},
	}).Write(&pprof); err != nil {
		t.Fatal(err)
	}
	return map[string][]byte{
		"perf": perf, "pprof": pprof.Bytes(),
		"perf-script": fmt.Appendf(nil, "PERF_RECORD_MMAP 7/7: [%#x(%#x) @ 0]: x %s\n%17x\n", start, size, path, start+offset),
	}
}

func TestEveryReaderNoticesARebuild(t *testing.T) {
	dir := t.TempDir()
	program, saved := install(t, "app", true, dir, "app"), install(t, "app", false, dir, "saved", "app")
	var hottest, most uint64
	for offset, n := range recordedApp(t).Hits() {
		if n > most {
			hottest, most = offset, n
		}
	}
	date := func(path string, year int) {
		if err := os.Chtimes(path, time.Time{}, time.Date(year, 1, 1, 0, 0, 0, 0, time.UTC)); err != nil {
			t.Fatal(err)
		}
	}
	for reader, data := range recordingsOf(t, program, hottest) {
		input := saveAt(t, data, dir, reader)
		date(input, 2020)
		for _, test := range []struct {
			built    int
			binaries []string
			want     bool
		}{{2019, nil, false}, {2021, nil, true}, {2021, []string{program}, true}, {2021, []string{saved}, false}} {
			date(program, test.built)
			for _, writer := range []string{"sample-text", "pprof", "unsymbolized", "symbolmap"} {
				got := try(t, converters.Job{Inputs: []converters.Input{{Path: input}}, Binaries: test.binaries, To: writer})
				if got.err != nil || slices.Contains(got.warnings, "rebuilt-binary") != test.want {
					t.Errorf("%s to %s with %+v: got %v, %q", reader, writer, test, got.err, got.warnings)
				}
			}
		}
	}
}

func TestContextsAreThoseOfEachBinary(t *testing.T) {
	job := converters.Job{
		Inputs: []converters.Input{{Path: exampleFile("stacks.data")}, {Path: exampleFile("perf.data")}}, Binaries: []string{exampleFile("app-probes")}, To: "sample-text",
	}
	got := try(t, job)
	if got.err != nil {
		t.Fatal(got.err)
	}
	sameText(t, testenv.ReadFile(t, exampleFile("expected/nested.txt")), got.output)

	// Contexts would leave out a recording of the same binary that has no call stacks.
	bare := try(t, converters.Job{Inputs: job.Inputs[:1], From: "perf:no-stacks", To: "symbolmap"})
	job.Inputs[1].Path = saveAt(t, bare.output, t.TempDir(), "bare")
	if got = try(t, job); got.err != nil || bytes.Contains(got.output, []byte("!Attributes")) {
		t.Errorf("got %v and\n%s", got.err, got.output)
	}
}
