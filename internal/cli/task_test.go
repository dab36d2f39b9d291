package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/profconv/profconv/internal/stage"
	"github.com/profconv/profconv/internal/testing/testenv"
)

// fleet runs the tasks of a job as the driver does, in batches of one size and with merges of two shards.
type fleet struct {
	*testing.T
	size   int
	common stage.Common
	inputs []stage.Input
}

func (f *fleet) do(task stage.Task) (stage.Answer, string, error) {
	task.Protocol, task.Common, task.Shard = stage.Protocol, f.common, filepath.Join(f.TempDir(), "shard")
	err := doTask(f.Context(), &task)
	if task.Answer.Common != nil {
		f.common = *task.Answer.Common
	}
	return task.Answer, task.Shard, err
}

func (f *fleet) read(indexes []int, event string) (shards []string, err error) {
	for batch := range slices.Chunk(indexes, f.size) {
		task := stage.Task{Stage: stage.Map, Indexes: batch, Event: event}
		for _, i := range batch {
			task.Inputs = append(task.Inputs, f.inputs[i])
		}
		_, shard, err := f.do(task)
		if err != nil {
			return nil, err
		}
		shards = append(shards, shard)
	}
	for len(shards) > 2 {
		_, shard, err := f.do(stage.Task{Stage: stage.Merge, Shards: shards[:2]})
		if err != nil {
			return nil, err
		}
		shards = append(shards[2:], shard)
	}
	return shards, nil
}

// convert lets tamper change the list of the last shards.
func (f *fleet) convert(args []string, tamper func([]string) []string) error {
	f.common.Args = args
	answer, _, err := f.do(stage.Task{Stage: stage.Collect})
	if err != nil {
		return err
	}
	answer, first, err := f.do(stage.Task{Stage: stage.Plan, Inputs: answer.Inputs})
	if err != nil {
		return err
	}
	f.inputs = answer.Inputs
	var indexes []int
	for i := range f.inputs {
		indexes = append(indexes, i)
	}
	shards, err := f.read(indexes, "")
	if err != nil {
		return err
	}
	finish := stage.Task{Stage: stage.Finish, Inputs: f.inputs, Shards: append(tamper(shards), first), Again: map[string][]string{}}
	for {
		_, _, err := f.do(finish)
		again, asked := errors.AsType[*stage.Rereading](err)
		if !asked {
			return err
		}
		finish.Again[again.Event], _ = f.read(again.Indexes, again.Event)
	}
}

func saveFleetInputs(t *testing.T) {
	t.Chdir(t.TempDir())
	events := func(cycles, instructions int) string {
		return strings.Repeat("app 7 1.0: 1 cycles:u: 401000\n", cycles) + strings.Repeat("app 7 1.0: 1 instructions:u: 402000\n", instructions)
	}
	probes := func(n, checksum int) string {
		return fmt.Sprintf("foo:%d:1\n 1: %[1]d\n !CFGChecksum: %d\n", n, checksum)
	}
	files := map[string]string{
		"rivals/a": probes(60, 1), "rivals/b": probes(100, 2), "rivals/c": probes(60, 1),
		"lines/a": "foo:7:1\n 1: 7\n", "lines/b": "foo:1000:3\n 1: 900\n 2: 100\nbar:1:1\n 1: 1\n", "lines/c": "bar:33:1\n 1: 33\n", "lines/d": "bar:5:1\n 2: 5\n",
		"bad/a": "", "bad/b": "", "bad/c": "\x00\x01\x02 no profile", "bad/d": "foo:7:1\n 1: x\n",
		"events/a": events(5, 3), "events/b": events(2, 9), "events/c": events(4, 1), "events/d": events(0, 2),
		"list": "3,lines/a\n0.5,lines/b\nlines/c\n",
	}
	for name, from := range map[string]string{
		"app": "example/app", "app-probes": "example/app-probes", "recorded/a": "example/perf.data", "recorded/b": "example/stacks.data", "recorded/c": "example/perf.data",
		"raw/a": "instr/ir-22.profraw", "raw/b": "instr/ir-22.profdata", "raw/c": "instr/ir-22.profraw", "raw/d": "instr/continuous-22.profraw",
		"traces/a": "instr/temporal-22.profraw", "traces/b": "instr/temporal-22.profdata", "traces/c": "instr/temporal-22.profraw",
		"heap/a": "heap/one-22.memprofraw", "heap/b": "heap/two-22.memprofraw", "heap/c": "heap/one-22.memprofraw", "app-22": "heap/app-22", "libpool-22.so": "heap/libpool-22.so",
		"profile": "example/expected/lines.prof",
	} {
		files[name] = string(testenv.ReadFile(t, testenv.Path("testdata", from)))
	}
	for name, text := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(text), 0o666), os.MkdirAll("none", 0o777)); err != nil {
			t.Fatal(err)
		}
	}
}

// takeOutputs returns and removes all that a run has written.
func takeOutputs(t *testing.T) map[string]string {
	paths, _ := filepath.Glob("out*")
	outputs := map[string]string{}
	for _, path := range paths {
		outputs[path] = string(testenv.ReadFile(t, path))
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
	}
	return outputs
}

func TestTasksDoWhatOneRunDoes(t *testing.T) {
	saveFleetInputs(t)
	for _, c := range []struct{ args, failure string }{
		{args: "rivals -o out.txt"},
		{args: "rivals -o out.symbolmap"},
		{args: "-f list --weighted-input 0.3,lines -o out.txt --step scale:total=1000"},
		{args: "lines --weighted-input 2.5,lines/a --equal-weight -o out.txt"},
		{args: "rivals bad none missing lines raw/a --skip-damaged -o out.txt"},
		{args: "events --from perf-script -o out.symbolmap"},
		{args: "raw traces/a --skip-damaged --for clang-22 -o out"},
		{args: "traces --weighted-input 4,traces/a -o out"},
		{args: "recorded --weighted-input 7,recorded/a --binary app --debug-file-directory gone -o out"},
		{args: "recorded/a recorded/c profile --equal-weight --binary app -o out"},
		{args: "recorded --binary app --binary app-probes --output-each out-{name}"},
		{args: "heap --weighted-input 3,heap/b --binary app-22 --binary libpool-22.so -o out"},
		{args: "heap --equal-weight --binary app-22 --binary libpool-22.so --output-each out-{name}"},
		{args: "recorded --from perf:comm=app --allow nothing-chosen --strict --binary app -o out"},
		{args: "lines bad/a --strict --allow empty-input -o out"},
		{"lines bad/a --strict -o out", "--allow empty-input"},
		{"lines rivals -o out", "rivals/a does not mix with lines/a"},
		{"bad --skip-damaged -o out", "no input holds any data"},
		{"none -o out", "no input holds any data"},
		{"recorded/a --binary app -o recorded/a", "also a recording"},
	} {
		args := append(strings.Fields(c.args), "-q", "--report", "out.json")
		err := dispatch(t.Context(), append([]string{"convert"}, args...))
		want := takeOutputs(t)
		if (err == nil) != (c.failure == "") {
			t.Fatalf("%s: on one machine: %v", c.args, err)
		}
		for _, size := range []int{1, 2} {
			err := (&fleet{T: t, size: size}).convert(args, slices.Clone)
			if (err == nil) != (c.failure == "") || err != nil && !strings.Contains(err.Error(), c.failure) {
				t.Errorf("%s: in batches of %d: %v", c.args, size, err)
			}
			if diff := cmp.Diff(want, takeOutputs(t)); diff != "" {
				t.Errorf("%s: in batches of %d:\n%s", c.args, size, diff)
			}
		}
	}
}

func TestNoShardCountsTwiceOrIsLost(t *testing.T) {
	saveFleetInputs(t)
	for failure, tamper := range map[string]func([]string) []string{
		"cover 6 inputs": func(shards []string) []string { return append(shards, shards[0]) },
		"cover 2 inputs": func(shards []string) []string { return shards[1:] },
		"cover 4 inputs": func(shards []string) []string { return []string{shards[0], shards[0]} },
		"cannot read the shard": func(shards []string) []string {
			data := testenv.ReadFile(t, shards[0])
			data[bytes.Index(data, []byte("SYMMAP"))+30]++
			if err := os.WriteFile(shards[0], data, 0o666); err != nil {
				t.Fatal(err)
			}
			return shards
		},
	} {
		err := (&fleet{T: t, size: 2}).convert([]string{"lines", "-o", "out"}, tamper)
		if err == nil || !strings.Contains(err.Error(), failure) || len(takeOutputs(t)) > 0 {
			t.Errorf("want %q and no output, got %v", failure, err)
		}
	}
}
