//go:build unix

package host_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	goplugin "github.com/hashicorp/go-plugin"

	"github.com/profconv/profconv/converters"
	"github.com/profconv/profconv/formats"
	"github.com/profconv/profconv/internal/cli"
	"github.com/profconv/profconv/internal/protocol/wire"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/plugins/host"
	"github.com/profconv/profconv/plugins/serve"
	"github.com/profconv/profconv/symbolmap"
)

// TestMain lets the test binary play every program, by the name of a link to it.
func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "profconv":
		os.Exit(cli.Main(os.Args))
	case "profconv-builtin":
		serve.Main(builtin()...)
	case "profconv-honest":
		serve.Main(honestPlugins()...)
	case "profconv-extras":
		serve.Main(extras())
	case "profconv-faulty":
		serve.Main(faultyPlugins()...)
	case "profconv-misnamed":
		serve.Main(step("Upper Case", func(*plugins.Env, *symbolmap.Map) error { return nil }))
	case "profconv-raw":
		serveVersion(wire.Version, rawServer{})
	case "profconv-version1":
		serveVersion(1, version1Server{})
	case "profconv-for-old-host":
		os.Setenv("PLUGIN_PROTOCOL_VERSIONS", "1")
		serve.Main(laterPlugins()...)
	case "profconv-later":
		serve.Main(laterPlugins()...)
	default:
		m.Run()
	}
}

func serveVersion(version int, server wire.Server) {
	sets := map[int]goplugin.PluginSet{version: wire.PluginSets(func(int) wire.Server { return server })[version]}
	goplugin.Serve(&goplugin.ServeConfig{HandshakeConfig: wire.Handshake(), VersionedPlugins: sets, GRPCServer: goplugin.DefaultGRPCServer})
}

func builtin() []plugins.Plugin { return slices.Concat(formats.Builtin(), converters.Builtin()) }

func link(t testing.TB, name string) string {
	t.Helper()
	self, err := os.Executable()
	path := filepath.Join(t.TempDir(), name)
	if err := errors.Join(err, os.Symlink(self, path)); err != nil {
		t.Fatal(err)
	}
	return path
}

func start(t testing.TB, name string, config host.Config) *host.Process {
	t.Helper()
	p, err := host.Start(t.Context(), link(t, name), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	return p
}

func named(t testing.TB, list []plugins.Plugin, name string) plugins.Plugin {
	t.Helper()
	i := slices.IndexFunc(list, func(p plugins.Plugin) bool { return p.Name == name })
	if i < 0 {
		t.Fatalf("there is no plugin %s", name)
	}
	return list[i]
}

func step(name string, transform func(*plugins.Env, *symbolmap.Map) error) plugins.Plugin {
	return plugins.Plugin{Name: name, Transform: func(_ context.Context, env *plugins.Env, m *symbolmap.Map) error { return transform(env, m) }}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q in it", err, part)
		}
	}
}
