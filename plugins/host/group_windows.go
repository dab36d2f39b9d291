package host

import (
	"os/exec"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// group is a plugin with its children: a job, which Windows ends when its handle is closed, as by the host's death.
type group struct {
	command *exec.Cmd
	kill    func()
}

func startGroup(command *exec.Cmd, _ string) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	g := &group{command: command, kill: sync.OnceFunc(func() { _ = windows.CloseHandle(job) })}
	command.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	if err := command.Start(); err != nil {
		g.kill()
		return nil, err
	}
	if err := g.join(job); err != nil {
		g.kill()
		_ = command.Process.Kill()
		_ = command.Wait()
		return nil, err
	}
	return g, nil
}

func (g *group) join(job windows.Handle) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err != nil {
		return err
	}
	if handleErr := g.command.Process.WithHandle(func(process uintptr) {
		err = windows.AssignProcessToJobObject(job, windows.Handle(process))
	}); handleErr != nil {
		return handleErr
	}
	return err
}

func (g *group) terminate() { g.kill() }
func (g *group) release()   {}

func (g *group) processorTicks() (ticks uint64, known bool) { return 0, false }
