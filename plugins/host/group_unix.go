//go:build unix

package host

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// group is a plugin with its children: a process group, so that Ctrl-C reaches only the host.
type group struct {
	command *exec.Cmd
	// janitor cleans up if the host dies before it can. It is nil on a system with no shell.
	janitor  *exec.Cmd
	lifeline io.WriteCloser
}

// janitorScript learns the group, then waits for the end of its input, which comes only with the host's death.
const janitorScript = `read -r group && { read -r _; kill -s KILL -- "-$group"; }; rm -rf -- "$1"`

func startGroup(command *exec.Cmd, folder string) (*group, error) {
	g := &group{command: command}
	g.startJanitor(folder)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(command.SysProcAttr)
	if err := command.Start(); err != nil {
		g.release()
		return nil, err
	}
	if g.janitor != nil {
		fmt.Fprintln(g.lifeline, command.Process.Pid)
	}
	return g, nil
}

func (g *group) startJanitor(folder string) {
	janitor := exec.Command("/bin/sh", "-c", janitorScript, "profconv-janitor", folder)
	janitor.Env = []string{"PATH=/usr/bin:/bin"}
	janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if lifeline, err := janitor.StdinPipe(); err == nil && janitor.Start() == nil {
		g.janitor, g.lifeline = janitor, lifeline
	}
}

func (g *group) terminate() { g.signal(syscall.SIGTERM) }
func (g *group) kill()      { g.signal(syscall.SIGKILL) }

func (g *group) signal(signal syscall.Signal) {
	_ = syscall.Kill(-g.command.Process.Pid, signal) // it fails if all are gone already
}

func (g *group) release() {
	if g.janitor != nil {
		_ = g.janitor.Process.Kill()
		_ = g.janitor.Wait()
	}
}
