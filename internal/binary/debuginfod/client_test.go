package debuginfod

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/profconv/profconv/internal/testing/testenv"
)

const id = "0123456789abcdef0123456789abcdef01234567"

var debugFile = testenv.FakeELF{BuildID: id, DWARF: true, Filler: strings.Repeat("x", 1000)}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func send(data []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.Write(data) }
}

func sendHalf(w http.ResponseWriter) {
	data := debugFile.Bytes()
	w.Header().Set("Content-Length", fmt.Sprint(len(data)))
	w.Write(data[:len(data)/2])
	w.(http.Flusher).Flush()
}

func newClient(t *testing.T) *Client {
	t.Helper()
	c, err := FromEnvironment()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func filesIn(t *testing.T, folder string) (paths []string) {
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func wantCached(t *testing.T, result Result, cache string) {
	t.Helper()
	want := filepath.Join(cache, id, "debuginfo")
	if result.Path != want {
		t.Fatalf("got %+v, want the path %s", result, want)
	}
	if !bytes.Equal(testenv.ReadFile(t, want), debugFile.Bytes()) {
		t.Error("the cache does not hold the server's bytes")
	}
	if files := filesIn(t, cache); len(files) != 1 {
		t.Errorf("the cache holds %q", files)
	}
}

func TestFaultyServers(t *testing.T) {
	whole := debugFile.Bytes()
	tests := map[string]struct {
		handler http.HandlerFunc
		kind    Kind
		setUp   func(*Client)
		want    string // empty for no failure
	}{
		"404": {handler: http.NotFound},
		"503": {handler: func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(503) }, want: "it answered 503"},
		"silent": {
			handler: func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
			setUp:   func(c *Client) { c.timeout = 20 * time.Millisecond }, want: "DEBUGINFOD_TIMEOUT",
		},
		"stalls halfway": {
			handler: func(w http.ResponseWriter, r *http.Request) { sendHalf(w); <-r.Context().Done() },
			setUp:   func(c *Client) { c.timeout = 100 * time.Millisecond }, want: "DEBUGINFOD_TIMEOUT",
		},
		"too slow": {
			handler: func(w http.ResponseWriter, r *http.Request) { sendHalf(w); <-r.Context().Done() },
			setUp:   func(c *Client) { c.maxTime = 20 * time.Millisecond }, want: "DEBUGINFOD_MAXTIME",
		},
		"too large":        {handler: send(whole), setUp: func(c *Client) { c.maxSize = int64(len(whole)) - 1 }, want: "DEBUGINFOD_MAXSIZE"},
		"cuts off":         {handler: func(w http.ResponseWriter, _ *http.Request) { sendHalf(w) }, want: fmt.Sprintf("broke off after %d bytes", len(whole)/2)},
		"has half of it":   {handler: send(whole[:len(whole)/2]), want: "cut short"},
		"another build":    {handler: send(testenv.FakeELF{BuildID: "aabbccdd", DWARF: true}.Bytes()), want: "it sent another build, aabbccdd"},
		"stripped":         {handler: send(testenv.FakeELF{BuildID: id, Code: true}.Bytes()), want: "a stripped file"},
		"no build id":      {handler: send(testenv.FakeELF{DWARF: true}.Bytes()), want: "no build id"},
		"a login page":     {handler: send([]byte("<html>")), want: "no binary"},
		"nothing":          {handler: send(nil), want: "no binary"},
		"no code":          {handler: send(whole), kind: Executable, want: "no code"},
		"endless redirect": {handler: func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, r.URL.Path, http.StatusFound) }, want: "without end"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			cache := testenv.UseDebuginfod(t, serve(t, test.handler))
			c := newClient(t)
			if test.setUp != nil {
				test.setUp(c)
			}
			if test.kind == "" {
				test.kind = DebugInfo
			}
			result := c.Fetch(t.Context(), id, test.kind)
			failure := errors.Join(result.Failures...)
			if result.Path != "" || (failure == nil) != (test.want == "") || failure != nil && !strings.Contains(failure.Error(), test.want) {
				t.Errorf("got %+v, want no file and the failure %q", result, test.want)
			}
			if files := filesIn(t, cache); len(files) > 0 {
				t.Errorf("the cache holds %q", files)
			}
		})
	}
}

func TestLaterServerStandsIn(t *testing.T) {
	wrong := serve(t, send(testenv.FakeELF{BuildID: "aabbccdd"}.Bytes()))
	right := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/prefix/buildid/"+id+"/debuginfo" {
			w.Write(debugFile.Bytes())
		}
	})
	cache := testenv.UseDebuginfod(t, "ima:ignore", serve(t, http.NotFound), wrong, strings.TrimPrefix(right, "http://")+"/prefix/")
	result := newClient(t).Fetch(t.Context(), id, DebugInfo)
	wantCached(t, result, cache)
	if len(result.Failures) != 1 || !strings.HasPrefix(result.Failures[0].Error(), wrong) {
		t.Errorf("the failures are %v, want one of %s", result.Failures, wrong)
	}
}

func TestDeadServerIsGivenUp(t *testing.T) {
	var requests atomic.Int32
	testenv.UseDebuginfod(t, serve(t, func(_ http.ResponseWriter, r *http.Request) { requests.Add(1); <-r.Context().Done() }))
	c := newClient(t)
	c.timeout = 50 * time.Millisecond
	for range maxStalls + 3 {
		if result := c.Fetch(t.Context(), id, DebugInfo); len(result.Failures) != 1 {
			t.Fatalf("got %+v, want a failure", result)
		}
	}
	if n := requests.Load(); n > maxStalls {
		t.Errorf("the server was asked %d times", n)
	}
}

func TestFileAddress(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "a directory")
	debugFile.Write(t, folder, "buildid", id, "debuginfo")
	cache := testenv.UseDebuginfod(t, "file:///"+strings.ReplaceAll(strings.TrimPrefix(filepath.ToSlash(folder), "/"), " ", "%20"))
	c := newClient(t)
	wantCached(t, c.Fetch(t.Context(), id, DebugInfo), cache)
	if result := c.Fetch(t.Context(), id, Executable); result.Path != "" || result.Failures != nil {
		t.Errorf("got %+v for a file that is not there", result)
	}
}

func TestHTTPS(t *testing.T) {
	server := httptest.NewTLSServer(send(debugFile.Bytes()))
	defer server.Close()
	cache := testenv.UseDebuginfod(t, server.URL)
	if result := newClient(t).Fetch(t.Context(), id, DebugInfo); !strings.Contains(fmt.Sprint(result.Failures), "certificate") {
		t.Fatalf("got %+v from a server that is not trusted", result)
	}
	defer func(old http.RoundTripper) { http.DefaultTransport = old }(http.DefaultTransport)
	http.DefaultTransport = server.Client().Transport
	wantCached(t, newClient(t).Fetch(t.Context(), id, DebugInfo), cache)
}

func TestSecretsStayWithTheirServer(t *testing.T) {
	mirror := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Token") != "" {
			t.Error("a header followed the redirect")
		}
		w.WriteHeader(503)
	})
	front := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); r.Header.Get("X-Token") != "a: b" || password != "hunter2" {
			t.Errorf("the request has the headers %v", r.Header)
		}
		http.Redirect(w, r, mirror, http.StatusFound)
	})
	testenv.UseDebuginfod(t, strings.Replace(front, "//", "//me:hunter2@", 1))
	t.Setenv("DEBUGINFOD_HEADERS_FILE", writeText(t, "\ufeff\r\n  \r\nX-Token: a: b \r\n"))
	c := newClient(t)
	said := fmt.Sprint(c.Fetch(t.Context(), id, DebugInfo), c.Servers())
	if !strings.Contains(said, "503") || strings.Contains(said, "hunter2") {
		t.Errorf("got %s, want the mirror's answer and no password", said)
	}
}

func TestCache(t *testing.T) {
	var requests atomic.Int32
	cache := testenv.UseDebuginfod(t, serve(t, func(w http.ResponseWriter, _ *http.Request) { requests.Add(1); w.Write(debugFile.Bytes()) }))
	path := testenv.FakeELF{BuildID: "aabbccdd"}.Write(t, cache, id, "debuginfo")
	wantCached(t, newClient(t).Fetch(t.Context(), id, DebugInfo), cache)
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	wantCached(t, newClient(t).Fetch(t.Context(), id, DebugInfo), cache)
	wantCached(t, newClient(t).Fetch(t.Context(), id, DebugInfo), cache)
	if n := requests.Load(); n != 2 {
		t.Errorf("%d requests, want one for the wrong file, one for the empty file, and none for the right one", n)
	}
}

func TestRunsShareTheCache(t *testing.T) {
	const runs = 4
	var halfway, done sync.WaitGroup
	halfway.Add(runs)
	cache := testenv.UseDebuginfod(t, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		sendHalf(w)
		halfway.Done()
		halfway.Wait()
		data := debugFile.Bytes()
		w.Write(data[len(data)/2:])
	}))
	results := make([]Result, runs)
	for i := range runs {
		c := newClient(t)
		done.Go(func() { results[i] = c.Fetch(t.Context(), id, DebugInfo) })
	}
	done.Wait()
	for _, result := range results {
		wantCached(t, result, cache)
	}
}

func TestCacheThatCannotBeWritten(t *testing.T) {
	testenv.UseDebuginfod(t, serve(t, send(debugFile.Bytes())))
	t.Setenv("DEBUGINFOD_CACHE_PATH", writeText(t, "a file"))
	if result := newClient(t).Fetch(t.Context(), id, DebugInfo); result.Path != "" || !strings.Contains(fmt.Sprint(result.Failures), "DEBUGINFOD_CACHE_PATH") {
		t.Errorf("got %+v", result)
	}
}

func TestOnlyHexadecimalIDsAreFetched(t *testing.T) {
	testenv.UseDebuginfod(t, serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("asked for %s", r.URL) }))
	for _, bad := range []string{"", "..", "../../ab", "ab/../cd", `ab\..\cd`, "abcd?x=1", "abcde", strings.Repeat("ab", 200)} {
		if result := newClient(t).Fetch(t.Context(), bad, DebugInfo); result.Path != "" {
			t.Errorf("%q gives %+v", bad, result)
		}
	}
}
