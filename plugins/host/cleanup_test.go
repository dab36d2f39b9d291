//go:build unix

package host_test

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// linger is a writer that does its best to stay: it ignores requests to end, and has a child.
// Both hold the pipe "alive" open, so its reader learns when the last of them is gone.
func linger(_ context.Context, env *plugins.Env, _ *symbolmap.Map, w io.Writer) error {
	signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGPIPE)
	alive, err := os.OpenFile("alive", os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	child := exec.Command("sleep", "1000")
	child.Stdout = alive
	if err := child.Start(); err != nil {
		return err
	}
	if _, err := syscall.Dup(int(alive.Fd())); err != nil {
		return err
	}
	io.WriteString(w, strings.Repeat("new", 1<<20))
	io.WriteString(alive, "!")
	switch env.Options["then"] {
	case "fail":
		return errors.New("it fails")
	case "crash":
		os.Exit(1)
	case "wait":
		sleep()
	}
	return nil
}

func TestNothingIsLeftBehind(t *testing.T) {
	const stuck = "#!/bin/sh\ntrap '' TERM INT HUP\nexec 3>alive\nsleep 1000 &\nprintf ! >&3\nwait"
	for _, test := range []struct {
		name, then string
		signal     os.Signal
		status     int
	}{
		{"success", "succeed", nil, 0},
		{"failure", "fail", nil, 1},
		{"crash", "crash", nil, 1},
		{"interrupt", "wait", syscall.SIGINT, 1},
		{"kill", "wait", syscall.SIGKILL, -1},
		{"interrupt in handshake", "", syscall.SIGINT, 1},
		{"kill in handshake", "", syscall.SIGKILL, -1},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			plugin, work, temporary := link(t, "profconv-faulty"), t.TempDir(), shortTempDir(t)
			if test.then == "" {
				plugin = script(t, stuck)
			}
			output := filepath.Join(work, "out")
			if err := errors.Join(syscall.Mkfifo(filepath.Join(work, "alive"), 0o600), os.WriteFile(output, []byte("old"), 0o666)); err != nil {
				t.Fatal(err)
			}
			command := exec.Command(link(t, "profconv"), "convert", "-", "--plugin", plugin, "--to", "lingers:then="+test.then, "-o", "out")
			command.Dir, command.Env, command.Stdin = work, append(os.Environ(), "TMPDIR="+temporary), strings.NewReader("main:1:1\n 1: 1\n")
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			alive := awaitPlugin(t, filepath.Join(work, "alive"))
			if test.signal != nil {
				if sockets, _ := os.ReadDir(temporary); len(sockets) != 1 {
					t.Errorf("the temporary directory holds %v", sockets)
				}
				command.Process.Signal(test.signal)
			}
			if command.Wait(); command.ProcessState.ExitCode() != test.status {
				t.Errorf("profconv ended with %v", command.ProcessState)
			}
			eventually(t, "the processes end", alive.gone)
			eventually(t, "the socket is removed", func() bool { left, _ := os.ReadDir(temporary); return len(left) == 0 })
			if kept := string(testenv.ReadFile(t, output)) == "old"; kept != (test.status != 0) {
				t.Errorf("the old output is kept: %t", kept)
			}
		})
	}
}

// shortTempDir has room for the path of a socket, which that of t.TempDir may lack.
func shortTempDir(t *testing.T) string {
	folder, err := os.MkdirTemp("/tmp", "profconv")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	return folder
}

// pipe is the reading end of a named pipe, which does not block.
type pipe int

func (p pipe) gone() bool {
	n, err := syscall.Read(int(p), make([]byte, 1))
	return n == 0 && err == nil
}

func awaitPlugin(t *testing.T, path string) pipe {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { syscall.Close(fd) })
	eventually(t, "the plugin runs", func() bool { n, _ := syscall.Read(fd, make([]byte, 1)); return n == 1 })
	return pipe(fd)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happens that %s", what)
		}
	}
}
