package locate

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
)

// serve answers each kind of request with a file or else a status. It returns the cache, and the kinds that were asked for.
func serve(t *testing.T, kinds files, status int) (string, func() string) {
	var lock sync.Mutex
	var asked []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		kind := path.Base(r.URL.Path)
		asked = append(asked, kind)
		if f, found := kinds[kind]; found {
			w.Write(f.Bytes())
		} else {
			w.WriteHeader(status)
		}
	}))
	t.Cleanup(server.Close)
	return testenv.UseDebuginfod(t, server.URL), func() string {
		lock.Lock()
		defer lock.Unlock()
		return strings.Join(asked, " ")
	}
}

func TestWhatIsDownloaded(t *testing.T) {
	both := files{"debuginfo": debug, "executable": stripped}
	for name, test := range map[string]struct {
		server      files
		given       bool
		query       query
		want, asked string
	}{
		"debug file":         {server: both, query: query{BuildID: appID}, want: "debuginfo debuginfo", asked: "debuginfo"},
		"code too":           {server: both, query: query{BuildID: appID, NeedsCode: true}, want: "executable debuginfo", asked: "debuginfo executable"},
		"an unstripped file": {server: files{"debuginfo": whole}, query: query{BuildID: appID, NeedsCode: true}, want: "debuginfo debuginfo", asked: "debuginfo"},
		"no debug file":      {server: files{"executable": stripped}, query: query{BuildID: appID}, want: "executable executable", asked: "debuginfo executable"},
		"code is in place":   {server: both, query: query{BuildID: appID, Path: "app", NeedsCode: true}, want: "app debuginfo", asked: "debuginfo"},
		"all is in place":    {query: query{BuildID: appID, Path: "app", NeedsCode: true}, want: "app app in place", asked: "debuginfo"},
		"code is given":      {server: both, given: true, query: query{NeedsCode: true}, want: "app debuginfo", asked: "debuginfo"},
	} {
		t.Run(name, func(t *testing.T) {
			root := enterTempDir(t)
			app := stripped.Write(t, root, "app")
			cache, asked := serve(t, test.server, http.StatusNotFound)
			config := Config{Debuginfod: true}
			if test.given {
				config.Binaries = []string{app}
			}
			if test.query.Path != "" {
				test.query.Path = app
			}
			l, warnings := newLocator(t, config)
			found, err := l.Find(t.Context(), test.query)
			got := strings.ReplaceAll(describe(found, root), filepath.ToSlash(cache)+"/"+appID+"/", "")
			if err != nil || got != test.want || asked() != test.asked || warnings.codes != nil {
				t.Errorf("got %q, %v and %q after asking for %q; want %q after %q", got, err, warnings.codes, asked(), test.want, test.asked)
			}
		})
	}
}

func TestNoDownloadUnlessAllowed(t *testing.T) {
	_, asked := serve(t, files{"debuginfo": whole}, 0)
	l, _ := newLocator(t, Config{})
	if _, err := l.Find(t.Context(), query{BuildID: appID}); !errors.Is(err, plugins.ErrNoBinary) || asked() != "" {
		t.Errorf("got %v after asking for %q", err, asked())
	}
	testenv.UseDebuginfod(t)
	l, _ = newLocator(t, Config{Debuginfod: true})
	if _, err := l.Find(t.Context(), query{BuildID: appID}); err == nil || !strings.Contains(err.Error(), "DEBUGINFOD_URLS names no server") {
		t.Errorf("got %v", err)
	}
}

func TestFailureIsReportedAndRemembered(t *testing.T) {
	_, asked := serve(t, nil, http.StatusServiceUnavailable)
	l, warnings := newLocator(t, Config{Debuginfod: true})
	var group sync.WaitGroup
	for i := range 16 {
		group.Go(func() {
			_, err := l.Find(t.Context(), query{BuildID: appID, Path: strings.Repeat("x", i/4), NeedsCode: i%2 == 0})
			if !errors.Is(err, plugins.ErrNoBinary) || !strings.Contains(err.Error(), "it answered 503") {
				t.Errorf("got %v", err)
			}
		})
	}
	group.Wait()
	if asked() != "debuginfo executable" || !slices.Contains(warnings.codes, "debuginfod-failed") {
		t.Errorf("asked for %q, with the warnings %q", asked(), warnings.codes)
	}
}

func TestCancellationIsNotRemembered(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if ctx.Err() == nil {
			cancel()
			<-r.Context().Done()
		}
		w.Write(whole.Bytes())
	}))
	defer server.Close()
	testenv.UseDebuginfod(t, server.URL)
	l, warnings := newLocator(t, Config{Debuginfod: true})
	if _, err := l.Find(ctx, query{BuildID: appID}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := l.Find(t.Context(), query{BuildID: appID}); err != nil || warnings.codes != nil {
		t.Errorf("got %v, with the warnings %q", err, warnings.codes)
	}
}

// buildPackage makes what a distribution ships: stripped programs a and b, their debug files, and the file of dwz.
func buildPackage(t *testing.T) (folder, supplementID string) {
	folder = t.TempDir()
	source := "#include <stdio.h>\nint main(void) { FILE *f = stdout; return fputs(\"x\", f); }\n"
	if err := os.WriteFile(filepath.Join(folder, "main.c"), []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	for name, id := range map[string]string{"a": appID, "b": otherID} {
		testenv.Run(t, folder, "gcc", "-g", "main.c", "-o", name, "-Wl,--build-id=0x"+id)
	}
	testenv.Run(t, folder, "dwz", "-m", "common.debug", "a", "b")
	for _, name := range []string{"a", "b"} {
		testenv.Run(t, folder, "objcopy", "--only-keep-debug", name, name+".debug")
		testenv.Run(t, folder, "objcopy", "--strip-all", "--add-gnu-debuglink="+name+".debug", name)
	}
	notes := strings.Fields(string(testenv.Run(t, folder, "readelf", "-n", "common.debug")))
	return folder, notes[len(notes)-1]
}

func TestDebugLinkOfObjcopy(t *testing.T) {
	folder, _ := buildPackage(t)
	testenv.Run(t, folder, "objcopy", "--remove-section=.note.gnu.build-id", "a") // leaves only the CRC
	l, _ := newLocator(t, Config{Binaries: []string{filepath.Join(folder, "a")}})
	if found, err := l.Find(t.Context(), query{}); describe(found, folder) != "a a.debug" {
		t.Errorf("got %+v, %v", found, err)
	}
}

func TestServerOfElfutils(t *testing.T) {
	testenv.Need(t, "debuginfod", "debuginfod-find")
	folder, supplementID := buildPackage(t)
	testenv.UseDebuginfod(t, testenv.StartDebuginfod(t, folder))
	l, warnings := newLocator(t, Config{Debuginfod: true})
	program, err := l.Find(t.Context(), query{BuildID: appID, NeedsCode: true})
	if err != nil {
		t.Fatal(err)
	}
	shared, err := l.Find(t.Context(), query{BuildID: supplementID})
	if err != nil {
		t.Fatal(err)
	}
	for name, path := range map[string]string{"a": program.Path, "a.debug": program.DebugPath, "common.debug": shared.DebugPath} {
		if !bytes.Equal(testenv.ReadFile(t, path), testenv.ReadFile(t, filepath.Join(folder, name))) {
			t.Errorf("%s differs from %s", path, name)
		}
	}
	if _, err := l.Find(t.Context(), query{BuildID: shortID}); !errors.Is(err, plugins.ErrNoBinary) || warnings.codes != nil {
		t.Errorf("an unknown build gives %v, with the warnings %q", err, warnings.codes)
	}

	// Each client finds in the cache what the other has put there.
	theirs := strings.TrimSpace(string(testenv.Run(t, folder, "debuginfod-find", "debuginfo", otherID)))
	t.Setenv("DEBUGINFOD_URLS", "file://"+t.TempDir())
	if got := strings.TrimSpace(string(testenv.Run(t, folder, "debuginfod-find", "debuginfo", appID))); got != program.DebugPath {
		t.Errorf("debuginfod-find gives %s, want %s", got, program.DebugPath)
	}
	l, _ = newLocator(t, Config{Debuginfod: true})
	if found, err := l.Find(t.Context(), query{BuildID: otherID}); found.DebugPath != theirs {
		t.Errorf("got %+v, %v; want %s", found, err, theirs)
	}
}
