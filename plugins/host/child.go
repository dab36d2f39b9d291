package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// grace is how long a process that is asked to end, or that seems to have ended, is waited for.
const grace = 500 * time.Millisecond

// child is the process of a plugin. It is go-plugin's runner.Runner, in place of one that shares our
// standard input and leaves the process behind when we are killed.
type child struct {
	path      string
	env       []string
	folder    string
	stderr    *tail
	handshake *handshake

	// lock orders Start and stop.
	lock    sync.Mutex
	stopped bool
	group   atomic.Pointer[group]
	// ended is closed when the process is gone with all its children, and state says how it ended.
	ended chan struct{}
	state *os.ProcessState
}

func newChild(path string, log io.Writer) *child {
	stderr := &tail{log: &sharedLog{w: log}}
	return &child{path: path, stderr: stderr, handshake: newHandshake(stderr.log), ended: make(chan struct{})}
}

func (c *child) Start(context.Context) error {
	c.lock.Lock()
	defer c.lock.Unlock()
	started := make(chan error)
	go func() {
		// Linux sends the signal for a parent's death when the thread that started the child ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := c.launch()
		if started <- err; err == nil {
			c.reap()
		}
	}()
	err := <-started
	if err != nil {
		os.RemoveAll(c.folder)
	}
	return err
}

func (c *child) launch() error {
	if c.stopped {
		return context.Canceled
	}
	// A bare name is a file here, not a command on the PATH.
	path, err := filepath.Abs(c.path)
	if err != nil {
		return err
	}
	command := exec.Command(path)
	command.Env, command.Stdout, command.Stderr = c.env, c.handshake, c.stderr
	command.WaitDelay = grace // its children may keep the pipes open
	g, err := startGroup(command, c.folder)
	c.group.Store(g)
	return err
}

func (c *child) reap() {
	g := c.group.Load()
	_ = g.command.Wait() // the state tells more
	c.state = g.command.ProcessState
	os.RemoveAll(c.folder) // while the janitor could still finish that
	g.kill()
	g.release()
	os.RemoveAll(c.folder) // a child may have added to it
	c.handshake.close()
	close(c.ended)
}

// stop returns when the process and its children are gone.
func (c *child) stop() {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.stopped = true
	g := c.group.Load()
	if g == nil || c.endsWithin(0) {
		return
	}
	if g.terminate(); !c.endsWithin(grace) {
		_ = g.command.Process.Kill() // and reap kills the rest
		<-c.ended
	}
}

func (c *child) endsWithin(wait time.Duration) bool {
	select {
	case <-c.ended:
		return true
	default:
	}
	select {
	case <-c.ended:
		return true
	case <-time.After(wait):
		return false
	}
}

// ending says how the process ended, if it did. A call's error may be the first sign of that.
func (c *child) ending(callErr error) (how string, ended bool) {
	wait := time.Duration(0)
	if status.Code(callErr) == codes.Unavailable {
		wait = 4 * grace
	}
	if !c.endsWithin(wait) {
		return "", false
	}
	return c.state.String(), true
}

func (c *child) Wait(context.Context) error {
	<-c.ended
	return nil
}

func (c *child) Kill(context.Context) error {
	c.stop()
	return nil
}

func (c *child) ID() string {
	if g := c.group.Load(); g != nil {
		return strconv.Itoa(g.command.Process.Pid)
	}
	return ""
}

func (c *child) Name() string                    { return c.path }
func (c *child) Diagnose(context.Context) string { return "" }
func (c *child) Stdout() io.ReadCloser           { return c.handshake }
func (c *child) Stderr() io.ReadCloser           { return io.NopCloser(strings.NewReader("")) }

// PluginToHost keeps profiles on this machine, whatever address a plugin announces.
func (c *child) PluginToHost(network, address string) (string, string, error) {
	if network == "unix" && filepath.Dir(address) == c.folder {
		return network, address, nil
	}
	if tcp, err := netip.ParseAddrPort(address); network == "tcp" && err == nil && tcp.Addr().IsLoopback() {
		return network, address, nil
	}
	return "", "", fmt.Errorf("its address %q is neither a socket in PLUGIN_UNIX_SOCKET_DIR nor a loopback port", address)
}

func (c *child) HostToPlugin(string, string) (string, string, error) {
	return "", "", errors.ErrUnsupported
}
