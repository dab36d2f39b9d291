package pairing

import (
	"os"

	"golang.org/x/sys/unix"
)

// getVersion is FS_IOC_GETVERSION. File systems reuse the number of a deleted inode at once, and only its generation tells.
const getVersion = unix.FS_IOC_GETFLAGS&^0xffff | 'v'<<8 | 1

func inodeOf(path string) Inode {
	f, err := os.Open(path)
	if err != nil {
		return Inode{}
	}
	defer f.Close()
	var status unix.Stat_t
	if unix.Fstat(int(f.Fd()), &status) != nil {
		return Inode{}
	}
	generation, _ := unix.IoctlGetInt(int(f.Fd()), getVersion) // zero where the file system has none
	device := uint64(status.Dev)
	return Inode{uint64(unix.Major(device))<<32 | uint64(unix.Minor(device)), status.Ino, uint64(uint32(generation))}
}
