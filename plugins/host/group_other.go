//go:build unix && !linux

package host

import "syscall"

func dieWithParent(*syscall.SysProcAttr) {}

func (g *group) processorTicks() (ticks uint64, known bool) { return 0, false }
