//go:build unix

package host_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/protocol/mapcodec"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/plugins/host"
	"github.com/profconv/profconv/symbolmap"
)

func honestPlugins() []plugins.Plugin {
	return []plugins.Plugin{
		{Name: "identity", KeepsVersions: true, Transform: func(context.Context, *plugins.Env, *symbolmap.Map) error { return nil }},
		step("misused", func(*plugins.Env, *symbolmap.Map) error { return plugins.Usagef("give \xff") }),
		step("refusing", func(*plugins.Env, *symbolmap.Map) error { return errors.New("no counters here") }),
		step("spinning", func(*plugins.Env, *symbolmap.Map) error { spin(); return nil }),
		step("reporting", reportSlowly),
		step("snooping", snoop),
		{
			Name: "echo", Doc: "says what it was given", Write: echo,
			Holds: symbolmap.CountersPart | symbolmap.AddressesPart, Symbolizes: true, Extensions: []string{".echo"}, Compilers: []string{"gcc", "go"},
			Options: []plugins.Option{{Name: "mode", Doc: "how", Kind: plugins.Text, Default: "a", Choices: []string{"a", "b"}}, {Name: "n", Kind: plugins.Integer}},
		},
		{Name: "bytes", Detect: func(head []byte) bool { return bytes.HasPrefix(head, []byte("bytes")) }, Read: plugins.ReadEach(countBytes)},
		{Name: "large", Write: func(_ context.Context, _ *plugins.Env, _ *symbolmap.Map, w io.Writer) error {
			_, err := w.Write(largeData())
			return err
		}},
	}
}

// largeData is beyond gRPC's default limit for a message.
func largeData() []byte { return bytes.Repeat([]byte("0123456"), 1<<20) }

func spin() {
	for start := time.Now(); time.Since(start) < 2500*time.Millisecond; {
		symbolmap.GUID("work")
	}
}

func reportSlowly(env *plugins.Env, _ *symbolmap.Map) error {
	for i := range uint64(30) {
		time.Sleep(100 * time.Millisecond)
		env.Progress(i, 0)
	}
	return nil
}

func snoop(env *plugins.Env, _ *symbolmap.Map) error {
	stdin, _ := os.Stdin.Stat()
	null, _ := os.Stat(os.DevNull)
	folder, err := os.Stat(os.Getenv("PLUGIN_UNIX_SOCKET_DIR"))
	if err == nil {
		env.Notef("null input %t, directory %v", os.SameFile(stdin, null), folder.Mode())
	}
	return err
}

func echo(ctx context.Context, env *plugins.Env, _ *symbolmap.Map, w io.Writer) error {
	fmt.Fprintf(w, "%q %d %d %q %t\n", env.Options, env.Jobs, env.For.LLVM, env.Binaries, env.SkipDamaged)
	fmt.Fprintln(w, env.For.Family, env.For.Major, env.For.Minor, env.Inspecting)
	for _, id := range []string{"aa", "bb"} {
		query := plugins.BinaryQuery{BuildID: id, Path: "/bin/\xff", NeedsCode: true}
		found, err := env.FindBinary(ctx, query)
		again, _ := env.FindBinary(ctx, query)
		fmt.Fprintln(w, found.Path, found.DebugPath, found.InPlace, found.ByName, found.Layout, found == again, err, errors.Is(err, plugins.ErrNoBinary))
	}
	env.Notef("a note on \xff")
	env.Warnf("a-code", 2, "a warning")
	env.Tally("things", "kept", 3)
	env.Progress(4, 5)
	env.Progress(5, 5)
	return nil
}

// countBytes makes a function of each input, and fails on one that is too short.
func countBytes(_ context.Context, _ *plugins.Env, input plugins.Input, r io.Reader) (*symbolmap.Map, error) {
	data, err := io.ReadAll(r)
	if err == nil && len(data) < 3 {
		err = errors.New("too short")
	}
	m := &symbolmap.Map{}
	root := m.Samples.Root(input.Name)
	root.Total, root.Head, root.Checksum = uint64(len(data)), uint64(input.Size), symbolmap.GUID(string(data))
	return m, err
}

// recorder is an environment that keeps its messages.
type recorder struct {
	plugins.Env
	lock     sync.Mutex
	messages []plugins.Message
}

func record(env plugins.Env) *recorder {
	r := &recorder{Env: env}
	r.Report = func(m plugins.Message) {
		r.lock.Lock()
		defer r.lock.Unlock()
		r.messages = append(r.messages, m)
	}
	return r
}

func streamOf(name string, weight uint64, open func() io.Reader) plugins.Input {
	return plugins.Input{Name: name, Weight: weight, Open: func() (io.ReadCloser, error) { return io.NopCloser(open()), nil }}
}

func textOf(name, text string) plugins.Input {
	return streamOf(name, 1, func() io.Reader { return strings.NewReader(text) })
}

func TestDescriptionCrosses(t *testing.T) {
	got := start(t, "profconv-honest", host.Config{}).Plugins()
	bothOrNeither := cmp.FilterPath(func(p cmp.Path) bool {
		x, y := p.Last().Values()
		return x.IsValid() && y.IsValid() && x.Kind() == reflect.Func && x.IsNil() == y.IsNil()
	}, cmp.Ignore())
	if diff := cmp.Diff(honestPlugins(), got, bothOrNeither); diff != "" {
		t.Error(diff)
	}
	if detect := named(t, got, "bytes").Detect; !detect([]byte("bytes\xff")) || detect([]byte("other")) {
		t.Error("Detect does not cross")
	}
}

func TestProtocolCoversTheContract(t *testing.T) {
	for contract, fields := range map[reflect.Type]int{
		reflect.TypeFor[plugins.Plugin](): 17, reflect.TypeFor[plugins.Option](): 6, reflect.TypeFor[plugins.Env](): 10,
		reflect.TypeFor[plugins.Input](): 5, reflect.TypeFor[plugins.Compiler](): 4, reflect.TypeFor[plugins.Message](): 7,
		reflect.TypeFor[plugins.BinaryQuery](): 3, reflect.TypeFor[plugins.Binary](): 5,
		reflect.TypeFor[plugins.Layout](): 3, reflect.TypeFor[plugins.Segment](): 4, reflect.TypeFor[plugins.Remedy](): 3,
	} {
		if contract.NumField() != fields {
			t.Errorf("%v has changed; carry its new field in plugin.proto, then update the number here", contract)
		}
	}
}

func TestEnvCrosses(t *testing.T) {
	layout := &plugins.Layout{KernelText: 1, KernelStext: 2, Segments: []plugins.Segment{{Offset: 3, Address: 4, Size: 5, Executable: true}}}
	run := func(p plugins.Plugin) (string, []plugins.Message) {
		env := record(plugins.Env{
			Options: plugins.Values{"mode": "\xfe"}, Jobs: 3, Binaries: []string{"a", "\xff"}, SkipDamaged: true, Inspecting: true,
			For: plugins.Compiler{Family: "rustc", Major: 1, Minor: 80, LLVM: 18},
			Locate: func(_ context.Context, query plugins.BinaryQuery) (plugins.Binary, error) {
				if query.BuildID != "aa" {
					return plugins.Binary{}, fmt.Errorf("%w: %v", plugins.ErrNoBinary, query)
				}
				return plugins.Binary{Path: query.Path, DebugPath: "debug", InPlace: true, ByName: true, Layout: layout}, nil
			},
		})
		var out strings.Builder
		if err := p.Write(t.Context(), &env.Env, &symbolmap.Map{}, &out); err != nil {
			t.Fatal(err)
		}
		return out.String(), env.messages
	}
	want, wantMessages := run(named(t, honestPlugins(), "echo"))
	got, gotMessages := run(named(t, start(t, "profconv-honest", host.Config{}).Plugins(), "echo"))
	if diff := cmp.Diff(want, got) + cmp.Diff(wantMessages, gotMessages); diff != "" || len(gotMessages) != 5 {
		t.Error(diff, gotMessages)
	}
}

func TestMapsCrossWithoutLoss(t *testing.T) {
	identity := named(t, start(t, "profconv-honest", host.Config{}).Plugins(), "identity")
	maptest.Check(t, func(t *rapid.T) { checkUnchanged(t, identity, anyMap(t)) })
}

func anyMap(t *rapid.T) *symbolmap.Map {
	return rapid.OneOf(maptest.Whole(), maptest.Shards()).Draw(t, "map")
}

func checkUnchanged(t rapid.TB, identity plugins.Plugin, want *symbolmap.Map) {
	clone, err := mapcodec.Clone(want)
	if err != nil {
		t.Fatal(err)
	}
	got := *clone
	if err := identity.Transform(context.Background(), &plugins.Env{}, &got); err != nil {
		t.Fatal(err)
	}
	got.SettleWith(symbolmap.Choice{KeepAll: true})
	if diff := maptest.Diff(want, &got); diff != "" {
		t.Fatal(diff)
	}
}

func TestErrorsKeepTheirKindAndSpareTheProcess(t *testing.T) {
	offered := start(t, "profconv-honest", host.Config{}).Plugins()
	for name, want := range map[string]string{"misused": "give \xff", "refusing": "no counters here"} {
		m := maptest.Version1()
		err := named(t, offered, name).Transform(t.Context(), &plugins.Env{}, m)
		if err == nil || err.Error() != want || errors.Is(err, plugins.ErrUsage) != (name == "misused") {
			t.Errorf("%s: got %v", name, err)
		}
		if diff := maptest.Diff(maptest.Version1(), m); diff != "" {
			t.Error(diff)
		}
	}
}

func TestFilesAndStreamsAreRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte("12345"), 0o666); err != nil {
		t.Fatal(err)
	}
	inputs := []plugins.Input{
		{Name: "file", Path: path, Size: 5, Weight: 10},
		streamOf("large", 2, func() io.Reader { return bytes.NewReader(largeData()) }),
		textOf("short", "1"),
		streamOf("torn", 1, func() io.Reader {
			return io.MultiReader(strings.NewReader("1234"), iotest.ErrReader(errors.New("torn off")))
		}),
	}
	reader := named(t, start(t, "profconv-honest", host.Config{}).Plugins(), "bytes")
	_, err := reader.Read(t.Context(), &plugins.Env{}, inputs)
	wantError(t, err, "short: too short")

	env := record(plugins.Env{SkipDamaged: true, Jobs: 4})
	m, err := reader.Read(t.Context(), &env.Env, inputs)
	if err != nil {
		t.Fatal(err)
	}
	file, large := m.Samples.Find("file"), m.Samples.Find("large")
	if m.Samples.Len() != 2 || file.Total != 50 || file.Head != 50 || large.Total != 14<<20 || large.Checksum != symbolmap.GUID(string(largeData())) {
		t.Errorf("got %+v and %+v", file, large)
	}
	damaged := map[string]string{}
	for _, message := range env.messages {
		if message.Kind == plugins.DamagedMessage {
			damaged[message.Key] = message.Text
		}
	}
	if diff := cmp.Diff(map[string]string{"short": "too short", "torn": "torn off"}, damaged); diff != "" {
		t.Error(diff)
	}
}

func TestReaderLeavesTheChoiceOfVersionsToTheHost(t *testing.T) {
	env := record(plugins.Env{})
	reader := named(t, start(t, "profconv-honest", host.Config{}).Plugins(), "bytes")
	m, err := reader.Read(t.Context(), &env.Env, []plugins.Input{textOf("f", "123"), textOf("f", "12345")})
	if err != nil {
		t.Fatal(err)
	}
	if weight, losses := m.Weight(), m.Settle(); weight != 8 || m.Weight() != 5 || len(losses.Checksums) != 1 {
		t.Errorf("got the weight %d, then %d and %+v", weight, m.Weight(), losses)
	}
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestOutputOfAnySize(t *testing.T) {
	large := named(t, start(t, "profconv-honest", host.Config{}).Plugins(), "large")
	if err := large.Write(t.Context(), &plugins.Env{}, &symbolmap.Map{}, failingWriter{}); err != io.ErrShortWrite {
		t.Errorf("got %v", err)
	}
	var out bytes.Buffer
	if err := large.Write(t.Context(), &plugins.Env{}, &symbolmap.Map{}, &out); err != nil || !bytes.Equal(out.Bytes(), largeData()) {
		t.Errorf("got %d bytes and %v", out.Len(), err)
	}
}

func TestPluginHasAPrivateFolderAndNoInput(t *testing.T) {
	long := filepath.Join(t.TempDir(), strings.Repeat("too-long-for-a-socket", 6))
	if err := os.Mkdir(long, 0o777); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", long)
	stdin, feed, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer feed.Close()
	defer func(real *os.File) { os.Stdin = real }(os.Stdin)
	os.Stdin = stdin
	env := record(plugins.Env{})
	err = named(t, start(t, "profconv-honest", host.Config{}).Plugins(), "snooping").Transform(t.Context(), &env.Env, &symbolmap.Map{})
	if err != nil || env.messages[0].Text != "null input true, directory drwx------" {
		t.Error(err, env.messages)
	}
}

func TestHonestSlowWorkIsNotKilled(t *testing.T) {
	t.Run("reports progress", func(t *testing.T) {
		t.Parallel()
		p := start(t, "profconv-honest", host.WithLiveness(2*time.Second, 2*time.Second))
		if err := named(t, p.Plugins(), "reporting").Transform(t.Context(), &plugins.Env{}, &symbolmap.Map{}); err != nil {
			t.Error(err)
		}
	})
	t.Run("computes in silence", func(t *testing.T) {
		t.Parallel()
		p := start(t, "profconv-honest", host.WithLiveness(time.Hour, 2*time.Second))
		if err := named(t, p.Plugins(), "spinning").Transform(t.Context(), &plugins.Env{}, &symbolmap.Map{}); err != nil {
			t.Error(err)
		}
	})
	t.Run("waits for its input", func(t *testing.T) {
		t.Parallel()
		p := start(t, "profconv-honest", host.WithWorkTimeout(2*time.Second))
		slow := streamOf("slow", 1, func() io.Reader { time.Sleep(3 * time.Second); return strings.NewReader("123") })
		if _, err := named(t, p.Plugins(), "bytes").Read(t.Context(), &plugins.Env{}, []plugins.Input{slow}); err != nil {
			t.Error(err)
		}
	})
}
