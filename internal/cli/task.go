package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/stage"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// taskCommand is for the driver in fleet alone, so the help does not list it. Its arguments are the file of a task, and that for the answer.
const taskCommand = "fleet-task"

func runTask(ctx context.Context, args []string) error {
	if len(args) != 2 {
		return plugins.Usagef("%s serves the Spark job; run that with spark-submit", taskCommand)
	}
	var t stage.Task
	data, err := os.ReadFile(args[0])
	if err == nil {
		err = json.Unmarshal(data, &t)
	}
	if err != nil {
		return fmt.Errorf("the task %s: %w", args[0], err)
	}
	failure := doTask(ctx, &t)
	if again, asked := errors.AsType[*stage.Rereading](failure); asked {
		t.Answer.Again, failure = again, nil
	}
	if failure != nil && ctx.Err() == nil {
		t.Answer.Error = t.Namer().Replace(failure.Error())
	}
	if data, err = json.Marshal(t.Answer); err == nil {
		err = os.WriteFile(args[1], data, 0o666)
	}
	return cmp.Or(failure, err)
}

func doTask(ctx context.Context, t *stage.Task) error {
	if t.Protocol != stage.Protocol {
		return plugins.Usagef("the driver and this program are of different releases; take both from one")
	}
	if t.Stage == stage.Merge {
		all := formats.Builtin()
		codec := &all[slices.IndexFunc(all, func(p plugins.Plugin) bool { return p.Name == "symbolmap" })]
		shard, err := stage.Load(ctx, codec, max(t.Jobs, 1), t.Shards)
		if err != nil {
			return err
		}
		return shard.Save(ctx, codec, t.Shard)
	}
	var c conversion
	flags, _ := command{name: "convert", setup: func(flags *pflag.FlagSet) action { c.declare(flags); return nil }}.flags()
	if err := flags.Parse(t.Args); err != nil {
		return plugins.Usagef("%v; see profconv convert --help", err)
	}
	if err := cmp.Or(c.checkOutput(), c.checkSpreadable(), c.localize(t)); err != nil {
		return err
	}
	switch t.Stage {
	case stage.Flags:
		t.Answer.Verbose = c.Verbose
		return nil
	case stage.Collect:
		return c.collect(t, flags)
	case stage.Map:
		c.Job.Steps, c.Job.To, c.Job.For, c.Job.Report, c.Job.Jobs = nil, "symbolmap", "", "", t.Jobs
	case stage.Fail:
		failed, cancel := context.WithCancelCause(ctx)
		cancel(errors.New(t.Failure))
		ctx = failed
	}
	inputs := make([]converters.Input, len(t.Inputs))
	for i, input := range t.Inputs {
		inputs[i] = converters.Input{Path: cmp.Or(input.Copy, t.Local(input.Name)), Weight: input.Weight, Divisor: input.Divisor}
	}
	c.Job.Keep = c.inputs.Lists
	result, err := c.Run(t.Attach(ctx), inputs)
	if _, again := errors.AsType[*stage.Rereading](err); t.Stage == stage.Finish && !again {
		c.summarize(result, err)
		namer := t.Namer()
		for _, out := range writings(result) {
			t.Answer.Written = append(t.Answer.Written, namer.Replace(out.Path))
		}
	}
	return err
}

func writings(result *converters.Result) (all []converters.Writing) {
	add := func(main *converters.Writing, further []converters.Writing) {
		if main != nil {
			all = append(append(all, *main), further...)
		}
	}
	add(result.Written, result.AlsoWritten)
	for _, b := range result.Binaries {
		add(b.Written, b.AlsoWritten)
	}
	return all
}

func (c *conversion) checkSpreadable() error {
	switch {
	case c.Job.Output == "-":
		return plugins.Usagef("spark-submit mixes standard output with its messages; name a file with -o")
	case slices.Contains(c.inputs.Lists, "-"):
		return plugins.Usagef("spark-submit passes no standard input on; save the list to a file")
	case slices.ContainsFunc(c.Job.DebugDirectories, func(path string) bool { return strings.HasPrefix(path, stage.Scheme) }):
		return plugins.Usagef("--debug-file-directory takes a path; mount the bucket, serve it with debuginfod, or give each file with --binary")
	}
	return nil
}

var addressInSpec = textio.Pattern(stage.Scheme + `[^,]*`)

// localize points the flags to the files on this machine, and tells the driver which those are.
func (c *conversion) localize(t *stage.Task) (err error) {
	job, executables := &c.Job, c.PluginFiles()
	t.Answer.Shipped = slices.Concat(job.Binaries, executables, addressInSpec().FindAllString(job.From, -1))
	local := func(name string) string {
		path := t.Local(name)
		if key, remote := strings.CutPrefix(name, stage.Scheme); remote && t.Stage != stage.Map {
			t.Answer.Remote = append(t.Answer.Remote, name)
			if err = cmp.Or(err, checkKey(key)); err == nil {
				err = os.MkdirAll(filepath.Dir(path), 0o777)
			}
		}
		return path
	}
	for _, names := range [][]string{job.Binaries, executables, c.inputs.Lists} {
		for i, name := range names {
			names[i] = local(name)
		}
	}
	job.Output, job.OutputEach, job.Report = local(job.Output), local(job.OutputEach), local(job.Report)
	job.From, job.To = addressInSpec().ReplaceAllStringFunc(job.From, local), addressInSpec().ReplaceAllStringFunc(job.To, local)
	for i, spec := range job.Steps {
		job.Steps[i] = addressInSpec().ReplaceAllStringFunc(spec, local)
	}
	return err
}

func checkKey(key string) error {
	if filepath.ToSlash(filepath.Clean(key)) != key || !filepath.IsLocal(key) || !strings.Contains(key, "/") {
		return plugins.Usagef("%s%s is not the address of an object; write %sBUCKET/KEY, with no . or .. or empty element", stage.Scheme, key, stage.Scheme)
	}
	return nil
}

// collect also leaves the inputs out of the arguments, which go to every task.
func (c *conversion) collect(t *stage.Task, flags *pflag.FlagSet) error {
	inputs, err := c.inputs.Collect(flags.Args())
	for _, input := range inputs {
		t.Answer.Inputs = append(t.Answer.Inputs, stage.Input{Name: input.Path, Weight: input.Weight, Divisor: input.Divisor})
	}
	t.Answer.Common = &stage.Common{}
	return cmp.Or(err, flags.ParseAll(t.Args, func(flag *pflag.Flag, value string) error {
		if flag.Name != "weighted-input" {
			t.Answer.Common.Args = append(t.Answer.Common.Args, "--"+flag.Name+"="+value)
		}
		return nil
	}))
}
