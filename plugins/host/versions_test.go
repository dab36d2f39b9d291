//go:build unix

package host_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/internal/protocol/wire"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/plugins/host"
	"github.com/profconv/profconv/symbolmap"
)

// version1Server is a step that speaks only version 1. It sends back the map, and refuses what that version lacks.
type version1Server struct{ rawServer }

func (version1Server) Describe(context.Context, *pluginpb.DescribeRequest) (*pluginpb.DescribeReply, error) {
	return &pluginpb.DescribeReply{Plugins: []*pluginpb.Plugin{{Name: "old", Transforms: true}}}, nil
}

func (version1Server) Run(stream wire.PluginStream) error {
	for {
		message, err := stream.Recv()
		if err != nil {
			return err
		}
		if message.GetEndOfMap() != nil {
			return stream.Send(&pluginpb.FromPlugin{What: &pluginpb.FromPlugin_Done{Done: &pluginpb.Done{}}})
		}
		chunk := message.GetChunk()
		if chunk == nil {
			continue
		}
		const lastField = 17
		for field := range chunk.ProtoReflect().Range {
			if field.Number() > lastField {
				return fmt.Errorf("version 1 has no %s", field.Name())
			}
		}
		if slices.ContainsFunc(chunk.Events, func(e *pluginpb.Event) bool { return len(e.Unit) > 0 || e.Periods > 0 }) {
			return errors.New("version 1 has no periods")
		}
		if err := stream.Send(&pluginpb.FromPlugin{What: &pluginpb.FromPlugin_Chunk{Chunk: chunk}}); err != nil {
			return err
		}
	}
}

func TestVersion1PluginKeepsWorking(t *testing.T) {
	old := named(t, start(t, "profconv-version1", host.Config{}).Plugins(), "old")
	checkUnchanged(t, old, maptest.Version1())

	m, env := maptest.Version2(), record(plugins.Env{})
	wantError(t, old.Transform(t.Context(), &env.Env, m), "/profconv-version1 speaks version 1", "cannot carry heap allocations and heap addresses")

	m.Heap, m.HeapAddresses = symbolmap.Heap{}, symbolmap.Allocations[symbolmap.HeapAddress]{}
	if err := old.Transform(t.Context(), &env.Env, m); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, message := range env.messages {
		if got = append(got, message.Key); message.Kind == plugins.NoteMessage {
			got[len(got)-1] = message.Text
		}
	}
	want := []string{
		"checksum-mismatch", "counter-mismatch",
		"old speaks version 1 of the protocol, which leaves out the counts of mispredicted branches and the counts of branches not taken",
	}
	if diff := cmp.Diff(want, got); diff != "" || m.Samples.Find("main").Checksum != 5 || m.Provenance.Total().Samples != 16 {
		t.Error(diff, m.Samples.Find("main"), m.Provenance)
	}
}

var remedy = plugins.Remedy{Setting: "for", Value: "gcc", Text: "add --for gcc"}

// laterPlugins use what version 2 adds to the contract. The Python base has a twin of the first.
func laterPlugins() []plugins.Plugin {
	return []plugins.Plugin{{
		Name: "later", Options: []plugins.Option{{Name: "to", Kind: plugins.Text, Use: plugins.WritesFile}},
		Needs: symbolmap.HeapPart, Consumes: symbolmap.HeapPart, Holds: symbolmap.SamplesPart | symbolmap.HeapPart, Yields: true,
		DetectDirectory: func(path string) []string { return []string{path + "/data"} },
		Check: func(env *plugins.Env, role plugins.Role) error {
			if role == plugins.WriteRole && !env.Options.Has("to") {
				return plugins.Usagef("no; %w", remedy)
			}
			return nil
		},
		Read: plugins.ReadEach(func(_ context.Context, _ *plugins.Env, _ plugins.Input, r io.Reader) (*symbolmap.Map, error) {
			data, err := io.ReadAll(r)
			m := &symbolmap.Map{Samples: symbolmap.Samples{Probes: string(data) == "probes"}}
			m.Samples.Root("f").Total = 1
			return m, err
		}),
		Write: func(_ context.Context, env *plugins.Env, _ *symbolmap.Map, _ io.Writer) error {
			w, err := env.CreateOutput(env.Options["to"])
			if err != nil {
				return err
			}
			env.Warnf("a-code", 1, "odd; %v", remedy)
			env.Version(7)
			_, err = w.Write(largeData())
			return errors.Join(err, env.Detail("things", []int{1}))
		},
	}, {
		Name: "heap", Holds: symbolmap.HeapPart,
		Read: func(context.Context, *plugins.Env, []plugins.Input) (*symbolmap.Map, error) {
			return maptest.Version2(), nil
		},
		Write: func(context.Context, *plugins.Env, *symbolmap.Map, io.Writer) error { return nil },
	}}
}

func TestWholeContractCrosses(t *testing.T) {
	checkLater(t, laterPlugins()[0])
	checkLater(t, named(t, start(t, "profconv-later", host.Config{}).Plugins(), "later"))
}

func checkLater(t *testing.T, p plugins.Plugin) {
	want := laterPlugins()[0]
	if p.Needs != want.Needs || p.Consumes != want.Consumes || p.Holds != want.Holds || !p.Yields || !cmp.Equal(p.Options, want.Options) {
		t.Errorf("got the description %+v", p)
	}
	if got := p.DetectDirectory("dir\xff"); !slices.Equal(got, []string{"dir\xff/data"}) {
		t.Errorf("got the files %q", got)
	}
	err := p.Check(&plugins.Env{}, plugins.WriteRole)
	if got, _ := errors.AsType[plugins.Remedy](err); got != remedy || !errors.Is(err, plugins.ErrUsage) || err.Error() != "no; add --for gcc" {
		t.Errorf("got %v with %+v", err, got)
	}
	if err := p.Check(&plugins.Env{}, plugins.ReadRole); err != nil {
		t.Error(err)
	}

	var aside []string
	reading := &plugins.Env{SetAside: func(input plugins.Input) { aside = append(aside, input.Name) }}
	m, err := p.Read(t.Context(), reading, []plugins.Input{textOf("a", "lines"), textOf("b", "probes"), textOf("c", "lines")})
	if err != nil || m.Weight() != 2 || !slices.Equal(aside, []string{"b"}) {
		t.Fatalf("got %v, and %q set aside", err, aside)
	}

	var further bytes.Buffer
	env := record(plugins.Env{Options: plugins.Values{"to": "taken"}, Create: func(path string) (io.Writer, error) {
		if path != "more" {
			return nil, errors.New("it is an input")
		}
		return &further, nil
	}})
	wantError(t, p.Write(t.Context(), &env.Env, m, io.Discard), "it is an input")
	env.Options["to"] = "more"
	if err := p.Write(t.Context(), &env.Env, m, io.Discard); err != nil || !bytes.Equal(further.Bytes(), largeData()) {
		t.Errorf("got %v and %d bytes", err, further.Len())
	}
	if diff := cmp.Diff([]plugins.Message{
		{Kind: plugins.WarningMessage, Key: "a-code", Text: "odd; add --for gcc", Count: 1, Cause: "odd; %v", Remedy: remedy},
		{Kind: plugins.VersionMessage, Count: 7},
		{Kind: plugins.DetailMessage, Key: "things", Text: "[1]"},
	}, env.messages); diff != "" {
		t.Error(diff)
	}
}

func TestPluginServesAHostOfVersion1(t *testing.T) {
	offered := start(t, "profconv-for-old-host", host.Config{}).Plugins()
	later, heap := named(t, offered, "later"), named(t, offered, "heap")
	if later.Holds != symbolmap.SamplesPart || heap.Write != nil {
		t.Errorf("it offers to hold %s and %s", later.Holds, heap.Holds)
	}
	wantError(t, later.Write(t.Context(), &plugins.Env{}, &symbolmap.Map{}, io.Discard), "no; add --for gcc")
	_, err := heap.Read(t.Context(), &plugins.Env{}, nil)
	wantError(t, err, "cannot carry heap allocations")
}
