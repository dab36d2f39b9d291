package pprof

import (
	"bytes"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/cursor"
)

// wordLayout is that of the machine which wrote a profile of gperftools.
type wordLayout struct {
	size      int
	bigEndian bool
}

// gperftoolsLayout reads the header: the words 0, 3, 0, the period, 0.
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
func parseGperftools(data []byte, layout wordLayout) (*profile.Profile, error) {
	const headerWords = 5
	p := &profile.Profile{SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}}}
	c := layout.cursor(data)
	c.Skip(headerWords * uint64(layout.size))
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
	if err := p.ParseMemoryMap(bytes.NewReader(c.Rest())); err != nil {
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
