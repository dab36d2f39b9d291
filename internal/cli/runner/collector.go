package runner

import (
	"os"
	"runtime"
	"runtime/debug"
)

// DelayFirstCollection lets the heap reach 32 MiB before it is first collected. Nearly all that a short run allocates
// stays in use, so the three collections on the way there would cost a fifth of its time and free nothing.
func DelayFirstCollection() { collectAt(32) }

// ExpectReport is for a command that only describes profiles, and so frees next to nothing.
// If the inputs are small files, as recordings are not, it lets the heap reach 128 MiB.
func ExpectReport(paths ...string) {
	var size int64
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			return
		}
		size += info.Size()
	}
	if size <= 16<<20 {
		collectAt(128)
	}
}

func collectAt(mebibytes int) {
	const usualPercent, usualMebibytes = 100, 4
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(usualPercent * mebibytes / usualMebibytes)
		runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usualPercent)
	}
}
