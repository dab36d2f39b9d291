package pprof

import (
	"bytes"
	"errors"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// wordLayout is that of the machine which wrote a profile of gperftools.
type wordLayout struct {
	size      int
	bigEndian bool
}

// gperftoolsLayout reads the header: the words 0, 3, 0, the period in microseconds, 0.
func gperftoolsLayout(data []byte) (wordLayout, bool) {
	for _, l := range []wordLayout{{8, false}, {4, false}, {8, true}, {4, true}} {
		c := l.cursor(data)
		if c.Uint(l.size) == 0 && c.Uint(l.size) == 3 && c.Uint(l.size) == 0 && c.Uint(l.size) > 0 && c.Uint(l.size) == 0 && c.Err() == nil {
			return l, true
		}
	}
	return wordLayout{}, false
}

func (l wordLayout) cursor(data []byte) cursor.Cursor {
	c := cursor.New("the list of samples", data)
	c.BigEndian = l.bigEndian
	return c
}

// parseGperftools leaves only the memory map to the library. That takes a file without an end for whole,
// and any caller that nearly all samples share for a signal handler, which loses the hottest call of a simple program.
func parseGperftools(env *plugins.Env, data []byte, layout wordLayout) (*profile.Profile, error) {
	const periodWord, headerWords = 3, 5
	c := layout.cursor(data)
	c.Seek(periodWord * uint64(layout.size))
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}},
		PeriodType: &profile.ValueType{Type: "cpu", Unit: nanoseconds},
		Period:     int64(min(c.Uint(layout.size), math.MaxUint32)) * int64(time.Microsecond),
	}
	c.Seek(headerWords * uint64(layout.size))
	locations := map[uint64]*profile.Location{}
	for {
		count := c.Uint(layout.size)
		addresses := make([]uint64, c.Count(c.Uint(layout.size), layout.size))
		for i := range addresses {
			addresses[i] = c.Uint(layout.size)
		}
		if c.Err() != nil {
			return nil, c.Err()
		}
		if count == 0 && slices.Equal(addresses, []uint64{0}) {
			break
		}
		sample := &profile.Sample{Value: []int64{int64(min(count, math.MaxInt64))}}
		for i, address := range addresses {
			if i > 0 {
				address-- // into the call, as in every other profile
			}
			if locations[address] == nil {
				locations[address] = &profile.Location{Address: address}
			}
			sample.Location = append(sample.Location, locations[address])
		}
		p.Sample = append(p.Sample, sample)
	}
	if err := checkMemoryMap(env, c.Rest()); err != nil {
		return nil, err
	}
	if err := guard(func() error { return p.ParseMemoryMap(bytes.NewReader(c.Rest())) }); err != nil {
		return nil, err
	}
	for range 2 { // the handler, and the C library's return from it
		dropSignalFrame(p)
	}
	for _, s := range p.Sample {
		if len(s.Location) > 1 && s.Location[0].Address == s.Location[1].Address+1 { // the unwinder found the sampled instruction too
			s.Location = slices.Delete(s.Location, 1, 2)
		}
	}
	return p, nil
}

// mapLine matches a line of /proc/self/maps, a heading, and a variable such as build=PATH.
var mapLine = textio.Pattern(`^\s*($|(0x)?[[:xdigit:]]+-(0x)?[[:xdigit:]]+\s|\w+=|---|MAPPED_LIBRARIES:)`)

// checkMemoryMap accounts for the text after the samples, of which the library skips what it does not know.
func checkMemoryMap(env *plugins.Env, text []byte) error {
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		return cursor.ErrJoined
	case len(text) > 0 && !bytes.HasSuffix(text, []byte("\n")):
		return errors.New("its memory map ends within a line")
	}
	for line := range bytes.Lines(text) {
		if !mapLine().Match(line) {
			env.Warnf("unread-data", 1, "%s in the memory map is no mapping, and is left out; if files were joined, give each as an input of its own", textio.Excerpt(line))
			break
		}
	}
	return nil
}

// dropSignalFrame removes a first caller that is the same in all samples and lies in the profiler or the C library.
func dropSignalFrame(p *profile.Profile) {
	var shared *profile.Location
	for _, s := range p.Sample {
		if len(s.Location) > 1 {
			if shared != nil && shared != s.Location[1] {
				return
			}
			shared = s.Location[1]
		}
	}
	if shared == nil || shared.Mapping == nil {
		return
	}
	isIn := func(library string) bool { return strings.HasPrefix(path.Base(shared.Mapping.File), library) }
	if slices.ContainsFunc([]string{"libprofiler", "libtcmalloc", "libpthread", "libc.", "libc-"}, isIn) {
		for _, s := range p.Sample {
			if len(s.Location) > 1 {
				s.Location = slices.Delete(s.Location, 1, 2)
			}
		}
	}
}
