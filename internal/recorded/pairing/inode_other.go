//go:build !linux

package pairing

// inodeOf knows nothing, as a recording with inodes was made on another machine.
func inodeOf(string) Inode { return Inode{} }
