// Package stage is one conversion cut into tasks for many machines, as the driver in fleet runs them.
// A task stops a run half way, or takes it up there, so every rule is that of one machine.
//
// The driver and the program come from one release: nothing here is a promise, and shards do not outlive their job.
package stage

import (
	"context"
	"strings"

	"github.com/profconv/profconv/plugins"
)

// Protocol changes whenever the driver must.
const Protocol = 1

// Stage is what a task does.
type Stage string

// The stages, in their order.
const (
	// Flags parses the command line, and tells which files it names.
	Flags Stage = "flags"
	// Collect lists the inputs of the arguments, the flags and the lists.
	Collect Stage = "collect"
	// Plan checks the job, replaces directories by their files, and starts the first shard.
	Plan Stage = "plan"
	// Map reads some inputs into a shard.
	Map Stage = "map"
	// Merge makes one shard of several.
	Merge Stage = "merge"
	// Finish does the rest of the run with the last shards.
	Finish Stage = "finish"
	// Fail writes the report of a job that has failed elsewhere.
	Fail Stage = "fail"
)

// Task is what the driver asks for.
type Task struct {
	Protocol int   `json:"protocol"`
	Stage    Stage `json:"stage"`
	Common   `json:"common"`
	// Mirror is the directory whose files stand for the objects under [Scheme].
	Mirror string `json:"mirror"`
	// Copies are the places on this machine of files that the flags name.
	Copies map[string]string `json:"copies"`
	// Jobs replaces the number of threads.
	Jobs   int     `json:"jobs"`
	Inputs []Input `json:"inputs"`
	// Indexes has the place of each input among all of the job.
	Indexes []int `json:"indexes"`
	// Shards are read, and Shard is written.
	Shards []string `json:"shards"`
	Shard  string   `json:"shard"`
	// Event is the one to count, in a second reading.
	Event string `json:"event"`
	// Again has the shards of the second readings so far by their event, or none for one that has failed.
	Again   map[string][]string `json:"again"`
	Failure string              `json:"failure"`

	Answer Answer `json:"-"`
}

// Common is what the driver hands from one task to the next without looking.
type Common struct {
	// Args are the arguments of convert.
	Args     []string         `json:"args"`
	Compiler plugins.Compiler `json:"compiler"`
	// Directories are the debug directories that the driver's machine has.
	Directories []string `json:"directories"`
}

// Input is one of the job.
type Input struct {
	// Name is the path or the address that the user knows.
	Name    string `json:"name"`
	Weight  uint64 `json:"weight"`
	Divisor uint64 `json:"divisor"`
	// Size is negative if there is no such file.
	Size int64 `json:"size"`
	// Listed says that the driver found the object under a prefix, as a run finds a file in a directory.
	Listed bool `json:"listed,omitempty"`
	// Copy is where an object is on this machine. A directory holds the files of one input.
	Copy string `json:"copy,omitempty"`
}

// Answer is what a task tells the driver.
type Answer struct {
	Error  string  `json:"error,omitempty"`
	Common *Common `json:"common,omitempty"`
	// Remote are the addresses in the flags, and Shipped the files in them that readers may need.
	Remote  []string `json:"remote,omitempty"`
	Shipped []string `json:"shipped,omitempty"`
	Verbose bool     `json:"verbose,omitempty"`
	Inputs  []Input  `json:"inputs,omitempty"`
	// Again asks for a second reading of some inputs, after which Finish is to run again.
	Again *Rereading `json:"again,omitempty"`
	// Written are the outputs, and Report is the report if it has been written.
	Written []string `json:"written,omitempty"`
	Report  string   `json:"report,omitempty"`
}

// Rereading is the error of a run that needs some recordings counted by another event.
type Rereading struct {
	Event   string `json:"event"`
	Indexes []int  `json:"indexes"`
}

func (r *Rereading) Error() string { return "recordings must be read again for the event " + r.Event }

// Scheme starts the address of an object.
const Scheme = "s3://"

// Local returns where a file or an object is on this machine.
func (t *Task) Local(name string) string {
	if path, copied := t.Copies[name]; copied {
		return path
	}
	if key, remote := strings.CutPrefix(name, Scheme); remote {
		return t.Mirror + "/" + key
	}
	return name
}

// Namer returns what puts the names that the user knows into a text, in place of those on this machine.
func (t *Task) Namer() *strings.Replacer {
	var pairs []string
	for name, path := range t.Copies {
		pairs = append(pairs, path, name)
	}
	for _, input := range t.Inputs {
		if input.Copy != "" {
			pairs = append(pairs, input.Copy, input.Name)
		}
	}
	if t.Mirror != "" {
		pairs = append(pairs, t.Mirror+"/", Scheme)
	}
	return strings.NewReplacer(pairs...)
}

type key struct{}

// Attach makes the run under the returned context this task. It stays out of the job, which is public.
func (t *Task) Attach(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, t) }

// From returns the task of a run, or nil.
func From(ctx context.Context) *Task {
	t, _ := ctx.Value(key{}).(*Task)
	return t
}
