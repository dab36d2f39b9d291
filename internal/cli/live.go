package cli

import (
	"bytes"
	"fmt"
	"os"
	"time"

	"github.com/profconv/profconv/internal/fileio"
)

// isPerfStream knows the header of perf record -o -, in either byte order. Other writers die of Ctrl-C, and leave their data cut short.
func isPerfStream(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PERFILE2\x10\x00\x00\x00\x00\x00\x00\x00")) || bytes.HasPrefix(head, []byte("2ELIFREP\x00\x00\x00\x00\x00\x00\x00\x10"))
}

// awaitStop returns when a signal is meant for this process. A first Ctrl-C is how people end perf record -o - | profconv.
func awaitStop(signals <-chan os.Signal, live *fileio.Live) {
	const (
		// perf may act on the signal before we do.
		headStart = time.Second
		// A recorder that goes on for longer did not get it.
		patience = 15 * time.Second
	)
	if <-signals != os.Interrupt || !live.Recording(headStart) {
		return
	}
	fmt.Fprintln(os.Stderr, "profconv: using what perf has recorded; interrupt again to stop without a profile")
	select {
	case <-signals:
	case <-time.After(patience):
		if !live.Recording(0) {
			<-signals
		}
	}
}
