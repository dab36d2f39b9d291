package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// tuneHeap suits the heap to a short run, unless the user has set it up.
//
// It may reach 32 MiB before it is first collected. Nearly all that a short run allocates stays in use,
// so the three collections on the way there would cost a fifth of its time and free nothing.
func tuneHeap() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	usual := debug.SetGCPercent(-1)
	preferHugePages()
	debug.SetGCPercent(800)
	runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
