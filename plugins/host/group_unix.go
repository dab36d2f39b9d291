//go:build unix

package host

import (
	"cmp"
	"os/exec"
	"syscall"
)

// group is a plugin with its children: a process group, so that Ctrl-C reaches only the host.
type group struct {
	command *exec.Cmd
	id      int
	// janitor cleans up if the host dies before it can. It leads the group, so it is ready before
	// the plugin exists. It is nil on a system with no shell.
	janitor *exec.Cmd
}

// janitorScript waits for the end of its input, which comes only with the host's death.
// The removal is tried again in case the plugin made its socket just then.
const janitorScript = `trap '' TERM HUP; read -r _; rm -rf -- "$1" || rm -rf -- "$1"; kill -s KILL 0`

func startGroup(command *exec.Cmd, folder string) (*group, error) {
	g := &group{command: command}
	g.startJanitor(folder)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	dieWithParent(command.SysProcAttr)
	if err := command.Start(); err != nil {
		g.release()
		return nil, err
	}
	g.id = cmp.Or(g.id, command.Process.Pid)
	return g, nil
}

func (g *group) startJanitor(folder string) {
	janitor := exec.Command("/bin/sh", "-c", janitorScript, "profconv-janitor", folder)
	janitor.Env = []string{"PATH=/usr/bin:/bin"}
	janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// The command keeps the pipe open until Wait.
	if _, err := janitor.StdinPipe(); err == nil && janitor.Start() == nil {
		g.janitor, g.id = janitor, janitor.Process.Pid
	}
}

func (g *group) terminate() { g.signal(syscall.SIGTERM) }
func (g *group) kill()      { g.signal(syscall.SIGKILL) }

func (g *group) signal(signal syscall.Signal) {
	_ = syscall.Kill(-g.id, signal) // it fails if all are gone already
}

func (g *group) release() {
	if g.janitor != nil {
		_ = g.janitor.Process.Kill()
		_ = g.janitor.Wait()
	}
}
