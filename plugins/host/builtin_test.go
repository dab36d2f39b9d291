//go:build unix

package host_test

import (
	"bytes"
	"context"
	"debug/elf"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/internal/recorded/history"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/plugins/host"
	"github.com/profconv/profconv/symbolmap"
)

// parity runs jobs with the built-in plugins, both in this process and in another.
type parity struct {
	*testing.T
	local, remote []plugins.Plugin
	// worked holds a role and a name, as in "read perf", for each plugin that has done a job.
	worked map[string]bool
}

// run returns the output, or nil if the job fails in both places alike.
func (p *parity) run(job converters.Job, stdin []byte) []byte {
	p.Helper()
	type outcome struct {
		Output []byte
		Result *converters.Result
		Error  string
	}
	try := func(list []plugins.Plugin) outcome {
		var out bytes.Buffer
		job.Plugins, job.Output, job.Stdout, job.Stdin = list, "-", &out, bytes.NewReader(stdin)
		result, err := converters.Run(p.Context(), job)
		if err != nil {
			return outcome{Error: err.Error()}
		}
		return outcome{Output: out.Bytes(), Result: result}
	}
	want, got := try(p.local), try(p.remote)
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(converters.Result{}, "Map"), cmp.Comparer(bytes.Equal)); diff != "" {
		p.Errorf("%v with steps %q to %s (-here +there):\n%.2000s", job.Inputs, job.Steps, job.To, diff)
	}
	if want.Result != nil {
		p.worked["read "+want.Result.Read[0].Format], p.worked["write "+want.Result.Written.Format] = true, true
		for _, step := range job.Steps {
			name, _, _ := strings.Cut(step, ":")
			p.worked["step "+name] = true
		}
	}
	return want.Output
}

// fixtureJobs returns a job for each file under testdata that a reader detects, with the ELF files beside it as binaries.
func fixtureJobs(t *testing.T) (jobs []converters.Job) {
	binaries := map[string][]string{}
	err := filepath.WalkDir(testenv.Path("testdata"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data := testenv.ReadFile(t, path)
		head := data[:min(len(data), plugins.HeadSize)]
		compressed := slices.Contains([]string{".gz", ".zst", ".pprof"}, filepath.Ext(path))
		if bytes.HasPrefix(head, []byte(elf.ELFMAG)) {
			binaries[filepath.Dir(path)] = append(binaries[filepath.Dir(path)], path)
		} else if compressed || slices.ContainsFunc(builtin(), func(p plugins.Plugin) bool { return p.Detect != nil && p.Detect(head) }) {
			jobs = append(jobs, converters.Job{Inputs: []converters.Input{{Path: path, Weight: 3}}})
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, job := range jobs {
		if job.Binaries = binaries[filepath.Dir(job.Inputs[0].Path)]; job.Binaries != nil {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

// stepOptions are for the steps that do nothing without any.
func stepOptions(t *testing.T) map[string]string {
	renames := filepath.Join(t.TempDir(), "renames")
	if err := os.WriteFile(renames, []byte("main start\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"refresh": "new=" + testenv.Path("testdata", "example", "app-probes"),
		"filter":  "drop=^main$", "scale": "factor=1.5", "trim": "percentile=90", "max-targets": "n=1", "rename": "file=" + renames,
	}
}

// perfScript stands in for a fixture, as profconv cannot write the format.
const perfScript = `PERF_RECORD_MMAP2 7/7: [0x401000(0x1000) @ 0x1000 08:01 12 0]: r-xp /opt/app
          401130 0x401148/0x401130/P/-/-/0  0x401120/0x401140/P/-/-/0
`

func TestBuiltinsGiveTheSameFromAnotherProcess(t *testing.T) {
	p := &parity{T: t, local: builtin(), remote: start(t, "profconv-builtin", host.Config{}).Plugins(), worked: map[string]bool{}}
	// The history of a run does not cross to another process, so the page is compared without it.
	page := &p.local[slices.IndexFunc(p.local, func(plugin plugins.Plugin) bool { return plugin.Name == history.Viewer })]
	write := page.Write
	page.Write = func(ctx context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
		return write(history.With(ctx, nil), env, m, w)
	}
	options, kinds := stepOptions(t), map[string]bool{}
	for _, job := range fixtureJobs(t) {
		job.To = "symbolmap"
		output := p.run(job, nil)
		if output == nil {
			continue
		}
		// Each kind of map goes through everything once.
		if kind := fmt.Sprint(kindOf(t, output), job.Binaries != nil); !kinds[kind] {
			kinds[kind] = true
			p.useEverything(job, options)
		}
	}
	p.run(converters.Job{Inputs: []converters.Input{{Path: "-"}}, To: "symbolmap"}, []byte(perfScript))
	for _, text := range []string{"1\n10-20:5\n0\n1\n20->10:4\n", "positions: instr\nevents: Ir\n0x10 5\n", "main;f 3\n"} {
		p.run(converters.Job{Inputs: []converters.Input{{Path: "-"}}, To: "symbolmap"}, []byte(text))
	}
	counters := filepath.Join(t.TempDir(), "counters.proftext")
	if err := os.WriteFile(counters, []byte(":ir\nf\n1\n1\n0\n\nmain\n2\n1\n100\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	p.run(converters.Job{Inputs: []converters.Input{{Path: counters}, {Path: "-"}}, Steps: []string{"supplement:min-counters=1"}, To: "instr-text"},
		[]byte("f:100:1\n 1: 100\n"))
	for _, to := range []string{"propeller-clusters", "propeller-order"} {
		p.run(converters.Job{
			Inputs:   []converters.Input{{Path: testenv.Path("testdata", "layout", "counts.txt")}},
			Binaries: []string{testenv.Path("testdata", "layout", "app-blocks")}, To: to,
		}, nil)
	}
	for _, plugin := range p.local {
		for role, has := range map[string]bool{"read": plugin.Read != nil, "step": plugin.Transform != nil, "write": plugin.Write != nil} {
			if has && !p.worked[role+" "+plugin.Name] {
				t.Errorf("NOT TESTED: %s %s works on no file under testdata; add a fixture, or options to stepOptions", role, plugin.Name)
			}
		}
	}
}

func kindOf(t *testing.T, stored []byte) string {
	result, err := converters.Run(t.Context(), converters.Job{Plugins: builtin(), Inputs: []converters.Input{{Path: "-"}}, Stdin: bytes.NewReader(stored)})
	if err != nil {
		t.Fatal(err)
	}
	m := result.Map
	return fmt.Sprint(m.Parts(), m.Samples.Probes, m.Samples.Contexts, m.Counters.Kind, m.Addresses.NumStacks() > 0)
}

// useEverything applies each step and each writer, and reads what was written as a stream.
func (p *parity) useEverything(job converters.Job, options map[string]string) {
	for _, plugin := range p.local {
		if stepped := job; plugin.Transform != nil {
			stepped.Steps = []string{plugin.Name + ":" + options[plugin.Name]}
			p.run(stepped, nil)
		}
		if written := job; plugin.Write != nil {
			written.To = plugin.Name
			if output := p.run(written, nil); output != nil && plugin.Read != nil {
				p.run(converters.Job{Inputs: []converters.Input{{Path: "-"}}, To: "symbolmap"}, output)
			}
		}
	}
}
