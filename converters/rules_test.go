package converters_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func builtin() []plugins.Plugin { return slices.Concat(formats.Builtin(), converters.Builtin()) }

// desk is a directory with the means to make inputs in it.
type desk struct {
	*testing.T
	dir string
}

func (d desk) path(name string) string { return filepath.Join(d.dir, name) }

func (d desk) save(name, content string) string {
	d.Helper()
	if err := os.WriteFile(d.path(name), []byte(content), 0o666); err != nil {
		d.Fatal(err)
	}
	return d.path(name)
}

func (d desk) try(job converters.Job, paths ...string) (*converters.Result, string, error) {
	var out strings.Builder
	job.Plugins, job.Stdout, job.Output = append(builtin(), job.Plugins...), &out, cmp.Or(job.Output, "-")
	for _, path := range paths {
		job.Inputs = append(job.Inputs, converters.Input{Path: path})
	}
	result, err := converters.Run(d.Context(), job)
	return result, out.String(), err
}

func (d desk) run(job converters.Job, paths ...string) (*converters.Result, string) {
	d.Helper()
	result, out, err := d.try(job, paths...)
	if err != nil {
		d.Fatalf("%q: %v", paths, err)
	}
	return result, out
}

// encode saves a text profile in a format.
func (d desk) encode(name, format, text string) string {
	d.Helper()
	_, out := d.run(converters.Job{To: format, Stdin: strings.NewReader(text)}, "-")
	return d.save(name, out)
}

const (
	lineProfile    = "usual:10:1\n 1: 10\n"
	probeProfile   = "odd:10:1\n 1: 10\n !CFGChecksum: 7\n"
	irProfile      = ":ir\nusual\n1\n1\n10\n"
	frontEndCounts = ":fe\nodd\n1\n1\n10\n"
)

var (
	sampleFormats  = []string{"sample-text", "sample-extbinary", "sample-binary", "gcc-afdo", "symbolmap"}
	probeFormats   = []string{"sample-text", "sample-extbinary", "symbolmap"}
	counterFormats = []string{"instr-text", "instr-indexed", "symbolmap"}
)

func weightOf(m *symbolmap.Map, name string) uint64 {
	if s := m.Samples.Find(name); s != nil {
		return s.Total
	}
	for f := range m.Counters.Functions() {
		if f.Name == name {
			return f.Total()
		}
	}
	return 0
}

// Two odd inputs are the majority of their format, and the minority of all.
func TestOneMajorityOverAllFormats(t *testing.T) {
	d := desk{t, t.TempDir()}
	for _, c := range []struct {
		usual, odd               string
		usualFormats, oddFormats []string
	}{
		{lineProfile, probeProfile, sampleFormats, probeFormats}, {irProfile, frontEndCounts, counterFormats, counterFormats},
		{lineProfile, frontEndCounts, sampleFormats, counterFormats}, {irProfile, probeProfile, counterFormats, probeFormats},
	} {
		for i, format := range c.usualFormats {
			for _, oddFormat := range c.oddFormats {
				other := c.usualFormats[(i+1)%len(c.usualFormats)]
				paths := []string{
					d.encode("a", oddFormat, c.odd), d.encode("b", oddFormat, c.odd),
					d.encode("c", format, c.usual), d.encode("d", other, c.usual), d.encode("e", other, c.usual),
				}
				result, want := d.run(converters.Job{SkipDamaged: true}, paths...)
				if weightOf(result.Map, "usual") != 30 || weightOf(result.Map, "odd") != 0 || len(result.Skipped) != 2 {
					t.Errorf("%s and %s against %s: skipped %v", format, other, oddFormat, result.Skipped)
				}
				slices.Reverse(paths)
				if _, got := d.run(converters.Job{SkipDamaged: true, Jobs: 1}, paths...); got != want {
					t.Errorf("%s against %s: the order changes the output", format, oddFormat)
				}
				if _, _, err := d.try(converters.Job{}, paths...); err == nil || !strings.Contains(err.Error(), "not mix") {
					t.Errorf("%s against %s: %v", format, oddFormat, err)
				}
			}
		}
	}
}

func TestATieDoesNotDependOnTheOrder(t *testing.T) {
	d := desk{t, t.TempDir()}
	for _, format := range probeFormats {
		a, b := d.encode("a", format, probeProfile), d.encode("b", format, lineProfile)
		for _, paths := range [][]string{{a, b}, {b, a}} {
			if result, _ := d.run(converters.Job{SkipDamaged: true}, paths...); weightOf(result.Map, "odd") != 10 {
				t.Errorf("%s: %q keeps %v", format, paths, result.Read)
			}
		}
	}
}

func TestAStreamTakesPartInTheMajority(t *testing.T) {
	d := desk{t, t.TempDir()}
	result, _ := d.run(converters.Job{SkipDamaged: true, Stdin: strings.NewReader(lineProfile)}, "-", d.save("a", probeProfile), d.save("b", probeProfile),
		d.encode("c", "sample-extbinary", lineProfile), d.encode("d", "sample-extbinary", lineProfile))
	if got := weightOf(result.Map, "usual"); got != 30 {
		t.Errorf("got %d, and skipped %v", got, result.Skipped)
	}
}

func TestTheEventIsChosenOnce(t *testing.T) {
	d := desk{t, t.TempDir()}
	record := func(name string, cycles, instructions int) string {
		return d.save(name, strings.Repeat("app 7 1.0: 1 cycles:u: 401000\n", cycles)+strings.Repeat("app 7 1.0: 1 instructions:u: 402000\n", instructions))
	}
	a, b := record("a", 5, 3), record("b", 2, 9)
	for _, paths := range [][]string{{a, b}, {b, a}} {
		result, _ := d.run(converters.Job{From: "perf-script", To: "symbolmap"}, paths...)
		var total uint64
		for binary := range result.Map.Addresses.Binaries() {
			samples, _, _ := binary.Totals()
			total += samples
		}
		if total != 3+9 || result.Tallies[0].Total != 5+3+2+9 {
			t.Errorf("%q: %d samples count, of %+v", paths, total, result.Tallies)
		}
	}
}

func TestARecordingWeighsWhatItsProfileDoes(t *testing.T) {
	d := desk{t, t.TempDir()}
	example := func(name string) string { return testenv.Path("testdata", "example", name) }
	job := converters.Job{Binaries: []string{example("app")}, To: "unsymbolized"}
	_, ranges := d.run(job, example("perf.data"))
	_, shard := d.run(converters.Job{To: "symbolmap"}, example("perf.data"))
	job.To, job.EqualWeight = "sample-text", true
	for _, total := range []string{"1000", "1000000000"} {
		other := d.save("other", "other:"+total+":1\n 1: "+total+"\n")
		_, want := d.run(converters.Job{To: job.To, EqualWeight: true}, example("expected/lines.txt"), other)
		for _, recording := range []string{example("perf.data"), d.save("ranges", ranges), d.save("shard", shard)} {
			_, got := d.run(job, recording, other)
			sameText(t, []byte(want), []byte(got))
		}
	}
}

func TestFractionsForgetInEveryFormat(t *testing.T) {
	d := desk{t, t.TempDir()}
	for text, list := range map[string][]string{lineProfile + "gone:1:1\n 1: 1\n": sampleFormats, irProfile + "\ngone\n1\n1\n1\n": counterFormats} {
		for _, format := range list {
			for _, equal := range []bool{false, true} {
				result, _ := d.run(converters.Job{EqualWeight: equal, Inputs: []converters.Input{{Path: d.encode("in", format, text), Weight: 4, Divisor: 5}}})
				if m := result.Map; weightOf(m, "usual") != 8 || m.Samples.Len()+m.Counters.Len() != 1 {
					t.Errorf("%s, equal weights %v: %d of %d functions", format, equal, weightOf(m, "usual"), m.Samples.Len()+m.Counters.Len())
				}
			}
		}
	}
}

func TestNoWriterReplacesAProgramOrARecording(t *testing.T) {
	for _, p := range formats.Builtin() {
		for _, name := range []string{"app", "perf.data"} {
			if p.Write == nil {
				continue
			}
			d, old := desk{t, t.TempDir()}, string(testenv.ReadFile(t, testenv.Path("testdata", "example", name)))
			_, _, err := d.try(converters.Job{To: p.Name, Output: d.save(name, old)}, d.dir)
			if !errors.Is(err, plugins.ErrUsage) || string(testenv.ReadFile(t, d.path(name))) != old {
				t.Errorf("%s over %s: %v", p.Name, name, err)
			}
		}
	}
}

// marked reads any text that starts with "mark", and writes its mark.
func marked(name, mark string, yields bool) plugins.Plugin {
	return plugins.Plugin{
		Name: name, Yields: yields, Extensions: []string{".marked"},
		Detect: func(head []byte) bool { return bytes.HasPrefix(head, []byte("mark\x00")) },
		Read: plugins.ReadEach(func(context.Context, *plugins.Env, plugins.Input, io.Reader) (*symbolmap.Map, error) {
			m := &symbolmap.Map{}
			m.Samples.Root(mark).Total = 1
			return m, nil
		}),
		Write: func(_ context.Context, _ *plugins.Env, _ *symbolmap.Map, w io.Writer) error {
			_, err := io.WriteString(w, mark)
			return err
		},
	}
}

func TestALaterBuiltinYields(t *testing.T) {
	d := desk{t, t.TempDir()}
	later, input := harness.Builtin(marked("later", "theirs", false))[0], d.save("in", "mark\x00")
	for _, name := range []string{"later", "another"} {
		mine := marked(name, "mine", false)
		for _, c := range []struct {
			job  converters.Job
			want string
		}{
			{converters.Job{Plugins: []plugins.Plugin{later}}, "theirs"},
			{converters.Job{Plugins: []plugins.Plugin{later, mine}}, "mine"},
			{converters.Job{Plugins: []plugins.Plugin{later}, MorePlugins: func() []plugins.Plugin { return []plugins.Plugin{mine} }}, "mine"},
		} {
			c.job.Output = d.path("out.marked")
			result, _ := d.run(c.job, input)
			if got := string(testenv.ReadFile(t, c.job.Output)); got != c.want || result.Map.Samples.Find(c.want) == nil {
				t.Errorf("%s: the extension gives %s and the input %v, want %s", name, got, result.Read, c.want)
			}
			c.job.Output, c.job.To = "-", "later"
			if _, got := d.run(c.job, input); name == "later" && got != c.want {
				t.Errorf("the name gives %s, want %s", got, c.want)
			}
		}
	}
}

func TestAFurtherOutput(t *testing.T) {
	d := desk{t, t.TempDir()}
	var failure error
	twice := plugins.Plugin{
		Name: "twice", Options: []plugins.Option{{Name: "also", Kind: plugins.Text, Use: plugins.WritesFile}},
		Write: func(_ context.Context, env *plugins.Env, _ *symbolmap.Map, w io.Writer) error {
			also, err := env.CreateOutput(env.Options["also"])
			if err == nil {
				_, err = io.WriteString(io.MultiWriter(w, also), "new")
			}
			return errors.Join(err, env.Detail("renames", map[string]string{"from": "a"}), failure)
		},
	}
	input, first, second := d.save("in", lineProfile), d.save("first", "old"), d.save("second", "old")
	job := converters.Job{Plugins: []plugins.Plugin{twice}, Output: first, Report: d.path("report")}
	for _, taken := range []string{input, first, job.Report} {
		job.To = "twice:also=" + harness.Escape(taken)
		if _, _, err := d.try(job, input); !errors.Is(err, plugins.ErrUsage) {
			t.Errorf("over %s: %v", taken, err)
		}
	}
	job.To = "twice:also=" + harness.Escape(second)
	for _, c := range []struct {
		failure error
		want    string
	}{{io.ErrShortWrite, "oldold"}, {nil, "newnew"}} {
		failure = c.failure
		_, _, err := d.try(job, input)
		files, _ := os.ReadDir(d.dir)
		if got := string(testenv.ReadFile(t, first)) + string(testenv.ReadFile(t, second)); got != c.want || !errors.Is(err, c.failure) || len(files) != 4 {
			t.Errorf("got %s and %v among %v", got, err, files)
		}
	}
	if report := testenv.ReadFile(t, job.Report); !bytes.Contains(report, []byte(`"from": "a"`)) || !bytes.Contains(report, []byte(`"also_written"`)) {
		t.Errorf("the report is %s", report)
	}
}

func TestAStepOnAddressesRunsBeforeSymbolization(t *testing.T) {
	d, saw := desk{t, t.TempDir()}, symbolmap.Parts(0)
	job := converters.Job{Binaries: []string{testenv.Path("testdata", "example", "app")}, Steps: []string{"look"}, Plugins: []plugins.Plugin{{
		Name: "look", Needs: symbolmap.AddressesPart,
		Transform: func(_ context.Context, _ *plugins.Env, m *symbolmap.Map) error { saw = m.Parts(); return nil },
	}}}
	if result, _ := d.run(job, testenv.Path("testdata", "example", "perf.data")); saw != symbolmap.AddressesPart || result.Map.Parts() != symbolmap.SamplesPart {
		t.Errorf("the step saw %s, and %s were written", saw, result.Map.Parts())
	}
	if _, _, err := d.try(job, d.save("in", lineProfile)); err == nil || !strings.Contains(err.Error(), "it applies to addresses") {
		t.Errorf("got %v", err)
	}
}

func TestTwoProgramsCollide(t *testing.T) {
	app := recordedApp(t)
	const otherID = "0123456789abcdef0123456789abcdef01234567"
	old, _ := hex.DecodeString(app.ID().BuildID)
	id, _ := hex.DecodeString(otherID[:len(app.ID().BuildID)])
	twin := saveAt(t, bytes.ReplaceAll(testenv.ReadFile(t, exampleFile("app")), old, id), t.TempDir(), "twin")
	for _, format := range []string{"sample-text", "sample-extbinary", "gcc-afdo", "go-pgo"} {
		// Another build at the same path is the same program.
		for path, want := range map[string]bool{"/opt/twin": true, app.ID().Path: false} {
			job := replay(app, app.ID(), symbolmap.BinaryID{Path: path, BuildID: hex.EncodeToString(id)})
			job.Binaries, job.To = []string{exampleFile("app"), twin}, format
			if got := try(t, job); got.err != nil || slices.Contains(got.warnings, "colliding-functions") != want {
				t.Errorf("%s, %s: %v, %q", format, path, got.err, got.warnings)
			}
		}
	}
}

func TestAWriterChosenByExtensionIsCheckedBeforeReading(t *testing.T) {
	d, refusal := desk{t, t.TempDir()}, errors.New("it needs a binary")
	picky := plugins.Plugin{
		Name: "picky", Extensions: []string{".picky"}, Holds: symbolmap.CountersPart,
		Check: func(*plugins.Env, plugins.Role) error { return refusal },
		Write: func(context.Context, *plugins.Env, *symbolmap.Map, io.Writer) error { return nil },
	}
	input := strings.NewReader(irProfile)
	_, _, err := d.try(converters.Job{Plugins: []plugins.Plugin{picky}, Stdin: input, Output: d.path("out.picky")}, "-")
	if !errors.Is(err, refusal) || input.Len() < len(irProfile) {
		t.Errorf("got %v with %d bytes unread", err, input.Len())
	}

	// It has no say where the data choose another format of the same ending.
	other := picky
	other.Name, other.Holds, other.Check = "other", symbolmap.SamplesPart, nil
	other.Write = func(_ context.Context, _ *plugins.Env, _ *symbolmap.Map, w io.Writer) error {
		_, err := io.WriteString(w, "samples")
		return err
	}
	d.run(converters.Job{Plugins: []plugins.Plugin{picky, other}, Stdin: strings.NewReader(lineProfile), Output: d.path("out.picky")}, "-")
}
