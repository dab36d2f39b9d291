package debuginfod

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func writeText(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "text")
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLimits(t *testing.T) {
	testenv.UseDebuginfod(t)
	if c := newClient(t); len(c.servers) > 0 || c.timeout != 90*time.Second || c.maxTime != 0 || c.maxSize != 0 {
		t.Errorf("the defaults are %+v", c)
	}
	t.Setenv("DEBUGINFOD_TIMEOUT", "-1")
	t.Setenv("DEBUGINFOD_MAXTIME", "7")
	t.Setenv("DEBUGINFOD_MAXSIZE", "1000")
	if c := newClient(t); c.timeout != 0 || c.maxTime != 7*time.Second || c.maxSize != 1000 {
		t.Errorf("got %+v", c)
	}
}

func TestCacheFolder(t *testing.T) {
	home := testenv.UseDebuginfod(t)
	want := func(elements ...string) {
		t.Helper()
		if got := newClient(t).cache; got != filepath.Join(elements...) {
			t.Errorf("the cache is %s, want %s", got, filepath.Join(elements...))
		}
	}
	for name, value := range map[string]string{"HOME": home, "USERPROFILE": home, "XDG_CACHE_HOME": "", "DEBUGINFOD_CACHE_PATH": ""} {
		t.Setenv(name, value)
	}
	want(home, ".cache", "debuginfod_client")
	t.Setenv("XDG_CACHE_HOME", "xdg")
	want("xdg", "debuginfod_client")
	if err := os.Mkdir(filepath.Join(home, ".debuginfod_client_cache"), 0o777); err != nil {
		t.Fatal(err)
	}
	want(home, ".debuginfod_client_cache")
	t.Setenv("DEBUGINFOD_CACHE_PATH", "chosen")
	want("chosen")
}

func TestBadSettings(t *testing.T) {
	for _, test := range []struct{ variable, value, want string }{
		{"DEBUGINFOD_URLS", "file:///srv ftp://localhost", "word 2 is not"},
		{"DEBUGINFOD_URLS", "file://srv/debug", "word 1 is not"},
		{"DEBUGINFOD_TIMEOUT", "1m", "whole number"},
		{"DEBUGINFOD_HEADERS_FILE", filepath.Join(t.TempDir(), "absent"), "check the path"},
		{"DEBUGINFOD_HEADERS_FILE", writeText(t, "A: b\n\nBearer x\n"), "line 3: it is not a header"},
	} {
		testenv.UseDebuginfod(t)
		t.Setenv(test.variable, test.value)
		if _, err := FromEnvironment(); err == nil || !strings.HasPrefix(err.Error(), test.variable) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s=%s gives %v, want %q", test.variable, test.value, err, test.want)
		}
	}
}
