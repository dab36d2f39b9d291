//go:build unix

package host_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/plugins/host"
	"github.com/profconv/profconv/symbolmap"
)

// exercise uses the parts of the Python base that the example does not.
const exercise = `#!/usr/bin/python3
from typing import BinaryIO

from profconv import Env, Map, Option, Plugin, Remedy, UsageError, serve


def write(env: Env, _: Map, output: BinaryIO) -> None:
    env.warn("a-code", 2, "a warning")
    output.write(env.find_binary("aa").debug_path)
    output.write(b"0123456" * (1 << 20))


def crash(_env: Env, m: Map) -> None:
    m.listed.remove("absent")


REMEDY = Remedy("for", "add --for gcc", "gcc")


def check(env: Env, role: str) -> None:
    if role == "WRITE" and "to" not in env.options:
        raise UsageError("no", REMEDY)


def read(env: Env, file: BinaryIO) -> Map:
    m = Map()
    m.sample_kind.probes = file.read() == b"probes"
    m.root("f").total = 1
    return m


def write_more(env: Env, _map: Map, _output: BinaryIO) -> None:
    env.create_output(env.options["to"]).write(b"0123456" * (1 << 20))
    env.warn("a-code", 1, "odd", REMEDY, cause="odd; %v")
    env.version(7)
    env.detail("things", [1])


serve(
    Plugin(
        name="later", doc="", options=[Option("to", "", "TEXT", use="WRITES_FILE")], check=check, read=read, write=write_more,
        detect_directory=lambda path: [path + "/data"], needs=8, consumes=8, holds=9, yields=True,
    ),
    Plugin(name="identity", doc="", transform=lambda _env, _map: None, keeps_versions=True),
    Plugin(name="large", doc="", write=write),
    Plugin(name="crashes", doc="", transform=crash),
)
`

func startPython(t *testing.T) []plugins.Plugin {
	testenv.Need(t, debianGRPC)
	t.Setenv("PYTHONPATH", testenv.Path("examples", "python"))
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	p, err := host.Start(t.Context(), script(t, exercise), host.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p.Plugins()
}

func TestPythonBaseLosesNothing(t *testing.T) {
	identity := named(t, startPython(t), "identity")
	maptest.Check(t, func(t *rapid.T) { checkUnchanged(t, identity, anyMap(t)) })
	checkUnchanged(t, identity, maptest.Version1())
	checkUnchanged(t, identity, maptest.Version2())

	// Only a symbol in the middle has the optional tables.
	m, vtable := &symbolmap.Map{}, symbolmap.Target{At: symbolmap.Position{Offset: 2, Discriminator: 1}, Name: "_ZTV1A", Count: 7}
	for _, name := range []string{"a", "b", "c"} {
		m.Samples.Root(name).Total = 1
	}
	m.Samples.Root("b").AddVTable(vtable.At, vtable.Name, vtable.Count)
	m.Counters.Add(&symbolmap.Function{Name: "kernel", Counts: []uint64{1, 2, 3}, Uniform: []byte{5}})
	if err := identity.Transform(t.Context(), &plugins.Env{}, m); err != nil {
		t.Fatal(err)
	}
	if got := m.Samples.Root("b").VTables(); !slices.Equal(got, []symbolmap.Target{vtable}) {
		t.Errorf("the vtables are %v", got)
	}
	if got := slices.Collect(m.Counters.Functions()); len(got) != 1 || !bytes.Equal(got[0].Uniform, []byte{5}) {
		t.Errorf("the functions are %v", got)
	}
}

// The map is deeper than Python's limit of recursion, and takes several chunks.
func TestPythonBaseTakesLargeMaps(t *testing.T) {
	want := &symbolmap.Map{}
	s, b := want.Samples.Root("f"), want.Addresses.Binary(symbolmap.BinaryID{})
	for range 2000 {
		s = s.Inline(symbolmap.Position{}, "f")
	}
	for i := range uint64(60_000) {
		want.Samples.List(fmt.Sprint("a_name_that_fills_the_chunk_", i))
		b.AddHit(i, i)
	}
	want.Settle()
	got := *want
	if err := named(t, startPython(t), "identity").Transform(t.Context(), &plugins.Env{}, &got); err != nil {
		t.Fatal(err)
	}
	if got.Settle(); !reflect.DeepEqual(want, &got) {
		t.Error("the maps differ")
	}
}

func TestPythonBaseMeetsTheWholeContract(t *testing.T) {
	offered := startPython(t)
	checkLater(t, named(t, offered, "later"))

	refusing := &plugins.Env{Locate: func(context.Context, plugins.BinaryQuery) (plugins.Binary, error) {
		return plugins.Binary{}, plugins.Usagef("refused")
	}}
	if err := named(t, offered, "large").Write(t.Context(), refusing, &symbolmap.Map{}, io.Discard); !errors.Is(err, plugins.ErrUsage) {
		t.Errorf("the host's error of usage comes back as %v", err)
	}
}

func TestPythonBaseWritesAndFails(t *testing.T) {
	offered := startPython(t)
	env := record(plugins.Env{Locate: func(_ context.Context, query plugins.BinaryQuery) (plugins.Binary, error) {
		return plugins.Binary{DebugPath: query.BuildID}, nil
	}})
	var out bytes.Buffer
	if err := named(t, offered, "large").Write(t.Context(), &env.Env, maptest.Version1(), &out); err != nil {
		t.Fatal(err)
	}
	warning := plugins.Message{Kind: plugins.WarningMessage, Key: "a-code", Text: "a warning", Count: 2}
	if out.String() != "aa"+string(largeData()) || len(env.messages) != 1 || env.messages[0] != warning {
		t.Errorf("got %d bytes and %v", out.Len(), env.messages)
	}
	err := named(t, offered, "crashes").Transform(t.Context(), &plugins.Env{}, maptest.Version1())
	wantError(t, err, "profconv-script failed in crashes: ValueError", `m.listed.remove("absent")`)
}
