package textio

import "time"

// Time writes seconds since 1970 in RFC 3339, in UTC. Zero is unknown, and gives nothing.
func Time(seconds uint64) string {
	const last = 253402300799 // of the year 9999
	if seconds == 0 {
		return ""
	}
	return time.Unix(int64(min(seconds, last)), 0).UTC().Format(time.RFC3339)
}
