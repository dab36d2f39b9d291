package check

import (
	"time"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// Age says when the newest recording of a profile was made.
type Age struct {
	// Newest is in RFC 3339, and Seconds is how long ago that was.
	Newest  string `json:"newest"`
	Seconds int64  `json:"seconds"`
}

// Days words a duration.
func Days(seconds int64) string {
	const hour, day = 60 * 60, 24 * 60 * 60
	switch {
	case seconds >= 2*day || seconds == day:
		return textio.Plural(int(seconds/day), "day")
	case seconds >= 2*hour || seconds == hour:
		return textio.Plural(int(seconds/hour), "hour")
	}
	return textio.Plural(int(seconds), "second")
}

func (v *Verdict) checkAge(provenance *symbolmap.Provenance, now time.Time, limit time.Duration) {
	newest := provenance.Total().Newest
	switch {
	case newest == 0 && provenance.Len() > 0:
		v.problemf("its recordings do not say when they were made, which --max-age needs; record with perf record -k mono, and keep the header of perf script --header")
		return
	case newest == 0:
		v.problemf("it does not say when it was recorded, which --max-age needs; check the symbolmap that it is made from, as compilers' formats hold no time")
		return
	}
	v.Age = &Age{textio.Time(newest), now.Unix() - int64(min(newest, uint64(now.Unix())))}
	if allowed := int64(limit / time.Second); v.Age.Seconds > allowed {
		v.problemf("its newest recording is of %s, %s ago, over the %s of --max-age; record again", v.Age.Newest, Days(v.Age.Seconds), Days(allowed))
	}
}
