package cli

import (
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/profconv/profconv/internal/textio"
)

// durationFlag is a duration as Go writes it, which may start with weeks and days.
type durationFlag time.Duration

var weeksAndDays = textio.Pattern(`^(?:([\d.]+)w)?(?:([\d.]+)d)?(.*)$`)

func (d *durationFlag) Set(text string) error {
	const day = 24 * float64(time.Hour)
	wrong := errors.New("write a duration above zero, such as 2w, 14d, 36h or 1d12h")
	parts, total := weeksAndDays().FindStringSubmatch(text), 0.0
	if parts == nil {
		return wrong
	}
	for i, unit := range []float64{7 * day, day} {
		if parts[1+i] != "" {
			n, err := strconv.ParseFloat(parts[1+i], 64)
			if err != nil {
				return wrong
			}
			total += n * unit
		}
	}
	if parts[3] != "" {
		rest, err := time.ParseDuration(parts[3])
		if err != nil || rest < 0 {
			return wrong
		}
		total += float64(rest)
	}
	if total < 1 {
		return wrong
	}
	*d = durationFlag(min(total, math.MaxInt64/2))
	return nil
}

func (d *durationFlag) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (*durationFlag) Type() string { return "duration" }
