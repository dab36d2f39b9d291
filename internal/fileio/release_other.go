//go:build !linux

package fileio

// Release does nothing on this system.
func (m *Mapped) Release(offset, size uint64) {}
