package testenv

import (
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

// UseDebuginfod makes the servers the only ones that the test knows, with default settings. It returns an empty cache.
func UseDebuginfod(t testing.TB, servers ...string) (cache string) {
	t.Helper()
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "DEBUGINFOD_") {
			t.Setenv(name, "")
		}
	}
	cache = t.TempDir()
	t.Setenv("DEBUGINFOD_URLS", strings.Join(servers, " "))
	t.Setenv("DEBUGINFOD_CACHE_PATH", cache)
	return cache
}

// StartDebuginfod runs the server of elfutils on a directory until the test ends.
// It returns the server's address once all files are indexed.
func StartDebuginfod(t testing.TB, directory string) string {
	t.Helper()
	Need(t, "debuginfod")
	port := freePort(t)
	server := exec.CommandContext(t.Context(), "debuginfod", "-F", directory, "-p", port, "-d", ":memory:", "-c", "1")
	server.Env = append(os.Environ(), "DEBUGINFOD_URLS=", "DEBUGINFOD_CACHE_PATH="+t.TempDir())
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	ended := make(chan struct{})
	go func() {
		_ = server.Wait() // it is killed when the test ends
		cancel()
		close(ended)
	}()
	t.Cleanup(func() { <-ended })
	address := "http://127.0.0.1:" + port
	// A file is in neither count for a moment while a thread takes it up, so one look is not enough.
	for idle := 0; idle < 3; time.Sleep(30 * time.Millisecond) {
		if ctx.Err() != nil {
			t.Fatalf("%v ended, or did not get ready", server)
		}
		if idle++; !hasIndexed(ctx, address) {
			idle = 0
		}
	}
	return address
}

func freePort(t testing.TB) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

func hasIndexed(ctx context.Context, address string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address+"/metrics", nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	metrics, _ := io.ReadAll(response.Body)
	for _, line := range []string{`thread_work_total{role="traverse"} 1`, `thread_work_pending{role="scan"} 0`, `thread_busy{role="scan"} 0`} {
		if !strings.Contains(string(metrics), line+"\n") {
			return false
		}
	}
	return true
}
