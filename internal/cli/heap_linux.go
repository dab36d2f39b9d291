package cli

import (
	"bytes"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// preferHugePages asks for huge pages for the start of the heap, which spares a short run most of its page faults.
// Go has no setting for that, so this advises an untouched block and frees it. The advice stays with the addresses.
func preferHugePages() {
	const size = 128 << 20
	mode, _ := os.ReadFile("/sys/kernel/mm/transparent_hugepage/enabled")
	if !bytes.Contains(mode, []byte("[madvise]")) || isLimited(unix.RLIMIT_AS) || isLimited(unix.RLIMIT_DATA) {
		return
	}
	_ = unix.Madvise(make([]byte, size), unix.MADV_HUGEPAGE) // it is only advice
	runtime.GC()
}

func isLimited(resource int) bool {
	var limit unix.Rlimit
	return unix.Getrlimit(resource, &limit) != nil || limit.Cur != unix.RLIM_INFINITY
}
