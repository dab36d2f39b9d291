//go:build unix

package host_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/internal/protocol/wire"
	"github.com/profconv/profconv/internal/testing/maptest"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/plugins/host"
	"github.com/profconv/profconv/symbolmap"
)

func faultyPlugins() []plugins.Plugin {
	fault := func(name string, do func(*plugins.Env, *symbolmap.Map)) plugins.Plugin {
		return step(name, func(env *plugins.Env, m *symbolmap.Map) error {
			fmt.Fprintln(os.Stderr, "last words")
			do(env, m)
			return nil
		})
	}
	return []plugins.Plugin{
		fault("exits", func(*plugins.Env, *symbolmap.Map) { os.Exit(3) }),
		fault("killed", func(*plugins.Env, *symbolmap.Map) { syscall.Kill(os.Getpid(), syscall.SIGKILL); sleep() }),
		fault("panics", func(*plugins.Env, *symbolmap.Map) { panic("boom") }),
		fault("panics-aside", func(*plugins.Env, *symbolmap.Map) { go panic("boom"); sleep() }),
		fault("invalid", func(_ *plugins.Env, m *symbolmap.Map) { m.Samples.Root("") }),
		fault("sleeps", func(*plugins.Env, *symbolmap.Map) { signal.Ignore(syscall.SIGTERM); sleep() }),
		fault("stops", func(*plugins.Env, *symbolmap.Map) { syscall.Kill(os.Getpid(), syscall.SIGSTOP); sleep() }),
		fault("chatters", func(env *plugins.Env, _ *symbolmap.Map) {
			for range time.Tick(10 * time.Millisecond) {
				env.Progress(1, 0)
			}
		}),
		fault("floods", func(*plugins.Env, *symbolmap.Map) {
			for i := range 10_000 {
				fmt.Fprintln(os.Stderr, "line", i)
				fmt.Println("other", i)
			}
			fmt.Fprint(os.Stderr, "\x1b[2J", strings.Repeat("x", 1<<20))
			os.Exit(1)
		}),
		{
			Name:   "bad-detect",
			Detect: func([]byte) bool { panic("boom") },
			Read:   func(context.Context, *plugins.Env, []plugins.Input) (*symbolmap.Map, error) { return nil, nil },
		},
		{Name: "lingers", Write: linger, Options: []plugins.Option{{Name: "then", Kind: plugins.Text}}},
	}
}

func sleep() { time.Sleep(time.Hour) }

// rawServer breaks the protocol in ways that package serve cannot.
type rawServer struct{}

func rawAnswers() map[string]*pluginpb.FromPlugin {
	return map[string]*pluginpb.FromPlugin{
		"no-done":      nil,
		"empty":        {},
		"output":       {What: &pluginpb.FromPlugin_Output{Output: []byte("x")}},
		"bad-chunk":    {What: &pluginpb.FromPlugin_Chunk{Chunk: &pluginpb.Chunk{Listed: []uint32{7}}}},
		"bad-message":  {What: &pluginpb.FromPlugin_Message{Message: &pluginpb.Message{Kind: 256}}},
		"skips":        {What: &pluginpb.FromPlugin_Message{Message: &pluginpb.Message{Kind: pluginpb.Message_DAMAGED, Key: []byte("a")}}},
		"bad-input":    {What: &pluginpb.FromPlugin_Request{Request: &pluginpb.Request{What: &pluginpb.Request_ReadInput{ReadInput: &pluginpb.ReadInput{}}}}},
		"bad-detail":   {What: &pluginpb.FromPlugin_Message{Message: &pluginpb.Message{Kind: pluginpb.Message_DETAIL, Text: []byte("{")}}},
		"bad-aside":    {What: &pluginpb.FromPlugin_SetAside{SetAside: []byte("a")}},
		"bad-further":  {What: &pluginpb.FromPlugin_FurtherOutput{FurtherOutput: &pluginpb.FurtherOutput{}}},
		"mute-failure": {What: &pluginpb.FromPlugin_Done{Done: &pluginpb.Done{Failure: &pluginpb.Failure{}}}},
	}
}

func (rawServer) Describe(context.Context, *pluginpb.DescribeRequest) (*pluginpb.DescribeReply, error) {
	reply := &pluginpb.DescribeReply{}
	for name := range rawAnswers() {
		reply.Plugins = append(reply.Plugins, &pluginpb.Plugin{Name: name, Transforms: true})
	}
	return reply, nil
}

func (rawServer) Detect(context.Context, *pluginpb.DetectRequest) (*pluginpb.DetectReply, error) {
	return nil, io.EOF
}

func (rawServer) Run(stream wire.PluginStream) error {
	first, err := stream.Recv()
	if answer := rawAnswers()[first.GetStart().GetPlugin()]; answer != nil {
		return stream.Send(answer)
	}
	return err
}

func runStep(t *testing.T, executable, name string, config host.Config) error {
	t.Helper()
	p, m := start(t, executable, config), maptest.Version1()
	err := named(t, p.Plugins(), name).Transform(t.Context(), &plugins.Env{}, m)
	if diff := maptest.Diff(maptest.Version1(), m); diff != "" {
		t.Errorf("the map has changed: %s", diff)
	}
	if again := p.Close(); again != nil {
		t.Errorf("Close repeats the error: %v", again)
	}
	return err
}

func TestFaultNamesThePluginAndQuotesIt(t *testing.T) {
	const short = 500 * time.Millisecond
	for _, test := range []struct {
		step   string
		config host.Config
		want   []string
	}{
		{"exits", host.Config{}, []string{"ended unexpectedly (exit status 3)", "\n    last words"}},
		{"killed", host.Config{}, []string{"ended unexpectedly (signal: killed)", "\n    last words"}},
		{"panics", host.Config{}, []string{"failed in panics", "boom", "\n    last words"}},
		{"panics-aside", host.Config{}, []string{"exit status 2", "last words\n    panic: boom"}},
		{"invalid", host.Config{}, []string{"returned an invalid map from invalid", "name \"\" is empty", "\n    last words"}},
		{"floods", host.Config{}, []string{"\n    line 9999\n    \\x1b[2Jxxx"}},
		{"sleeps", host.WithLiveness(2*short, 0), []string{"hangs: it has sent nothing for 1s", "--plugin-timeout", "\n    last words"}},
		{"stops", host.WithLiveness(short, 0), []string{"hangs"}},
		{"chatters", host.WithWorkTimeout(short), []string{"timed out after 500ms"}},
	} {
		t.Run(test.step, func(t *testing.T) {
			t.Parallel()
			err := runStep(t, "profconv-faulty", test.step, test.config)
			wantError(t, err, append(test.want, "/profconv-faulty ")...)
			if err != nil && (len(err.Error()) > 2000 || strings.Contains(err.Error(), "goroutine")) {
				t.Errorf("the error is long or has a stack trace: %v", err)
			}
		})
	}
}

func TestIdlePluginIsFoundEarly(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells the use of processors")
	}
	wantError(t, runStep(t, "profconv-faulty", "sleeps", host.WithLiveness(time.Hour, 500*time.Millisecond)), "used no processor for 500ms")
}

func TestBrokenProtocol(t *testing.T) {
	for name, want := range map[string]string{
		"no-done": "without a Done message", "empty": "a message is empty", "output": "only a writer may send output",
		"bad-chunk": "invalid map from bad-chunk: the name 7", "bad-message": "unknown kind 256", "skips": "left out a without --skip-damaged",
		"bad-input": "asks for the input 0 of 0", "mute-failure": "failed in mute-failure",
		"bad-detail": "is not JSON", "bad-aside": "may not set aside a", "bad-further": "has not created",
	} {
		wantError(t, runStep(t, "profconv-raw", name, host.Config{}), "/profconv-raw ", want)
	}
}

func TestFaultInDetectIsReturnedByClose(t *testing.T) {
	p := start(t, "profconv-faulty", host.Config{})
	if named(t, p.Plugins(), "bad-detect").Detect([]byte("x")) {
		t.Error("a crash counts as a detection")
	}
	wantError(t, p.Close(), "/profconv-faulty ", "boom")
}

func script(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "profconv-script")
	// A descriptor that is open for writing while another test forks would make the file busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte(text), 0o777); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFailedHandshake(t *testing.T) {
	const begin, stay = "#!/bin/sh\necho last words >&2\n", "; exec sleep 1000"
	for text, want := range map[string]string{
		begin + "exit 4":                  "ended before its handshake (exit status 4)",
		begin + "echo; echo hello" + stay: `printed "hello" in place of a handshake`,
		begin + "exec cat /dev/zero":      `printed "\x00\x00`,
		begin + `echo "1|3|unix|$PLUGIN_UNIX_SOCKET_DIR/s|grpc"` + stay:   "speaks version 3 of the protocol, and this profconv speaks versions 1 to 2",
		begin + `echo "1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/s|netrpc"` + stay: `unsupported plugin protocol "netrpc"`,
		begin + `echo "1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/s|grpc"` + stay:   "no such file or directory",
		begin + `echo "1|1|unix|$0.socket|grpc"` + stay:                   "neither a socket in PLUGIN_UNIX_SOCKET_DIR nor a loopback port",
		"#!/no/such/interpreter\n":                                        "its interpreter is installed",
		"no program":                                                      "exec format error",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			_, err := host.Start(t.Context(), script(t, text), host.Config{})
			wantError(t, err, "/profconv-script ", want)
			if strings.HasPrefix(text, begin) {
				wantError(t, err, "\n    last words")
			}
		})
	}
}

func TestStartIsBounded(t *testing.T) {
	silent := script(t, "#!/bin/sh\nsleep 1000")
	_, err := host.Start(t.Context(), silent, host.Config{Timeout: 100 * time.Millisecond})
	wantError(t, err, "/profconv-script timed out after 100ms")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := host.Start(ctx, silent, host.Config{Timeout: time.Hour}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestWrongDescription(t *testing.T) {
	_, err := host.Start(t.Context(), link(t, "profconv-misnamed"), host.Config{})
	wantError(t, err, `/profconv-misnamed describes itself wrongly: the name "Upper Case"`)
}

func TestMissingTemporaryFolder(t *testing.T) {
	path := link(t, "profconv-honest")
	t.Setenv("TMPDIR", "/no/such/folder")
	_, err := host.Start(t.Context(), path, host.Config{})
	wantError(t, err, "gets no socket directory in /no/such/folder", "set TMPDIR")
}
