package perfscript

import (
	"strconv"
	"time"

	"github.com/profconv/profconv/internal/textio"
)

var (
	referenceTime = textio.Pattern(`^\s*# reference time\s*:.* = (\d+)\.\d+ \(TOD\)`)
	capturedOn    = textio.Pattern(`^\s*# captured on\s*: (.*\S)`)
)

// recordingTime is when a recording was made, in seconds since 1970, by the comments of perf script --header.
type recordingTime struct {
	// reference is there after perf record -k. captured is the time of the file, in a zone that perf does not name.
	reference, captured uint64
}

func (t *recordingTime) read(comment []byte) {
	if match := referenceTime().FindSubmatch(comment); match != nil {
		if seconds, err := strconv.ParseUint(string(match[1]), 10, 64); err == nil {
			t.reference = max(t.reference, seconds)
		}
	} else if match := capturedOn().FindSubmatch(comment); match != nil {
		if captured, err := time.Parse(time.ANSIC, string(match[1])); err == nil {
			t.captured = max(t.captured, uint64(max(captured.Unix(), 0)))
		}
	}
}
