package fileio

import (
	"os"
	"syscall"
)

// Release takes a part of a mapped file out of the process's memory. It stays readable, from the system's cache.
func (m *Mapped) Release(offset, size uint64) {
	if whole := uint64(len(m.region)); offset < whole {
		start := offset - offset%uint64(os.Getpagesize())
		_ = syscall.Madvise(m.region[start:offset+min(size, whole-offset)], syscall.MADV_DONTNEED) // it is only advice
	}
}
