package symbolmap

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// The bounds of a [Provenance].
const (
	maxSources    = 1024
	maxSourceText = 256
)

// Provenance lists the recordings that a map came from, summed by binary, event and day (in UTC).
// It keeps the newest 1,024 such sums, and one sum of all the rest. Weights do not change it.
//
// Readers take all of it from their input, and never from the clock or from the paths of the conversion.
type Provenance struct {
	// Omitted is the sum of the sources for which there was no room. Its texts are empty.
	Omitted Source

	sources []Source // sorted
}

// Source is what some recordings sampled of one event in one binary. Texts are cut at 256 bytes.
type Source struct {
	// Name is the last element of the binary's path where it ran.
	Name string
	// BuildID is in lower-case hexadecimal, or empty if it is not known.
	BuildID string
	Event   string
	// Recordings is the number of recordings, and Samples that of their sample records.
	Recordings, Samples uint64
	// Oldest and Newest are the times of the first and the last recording in seconds since 1970, or zero if not known.
	Oldest, Newest uint64
}

// compareSources uses only what adding leaves alone. So a source that one merge omits, every larger merge omits too.
func compareSources(a, b Source) int {
	const day = 24 * 60 * 60
	return cmp.Or(cmp.Compare(b.Newest/day, a.Newest/day),
		strings.Compare(a.Name, b.Name), strings.Compare(a.BuildID, b.BuildID), strings.Compare(a.Event, b.Event))
}

func (s *Source) add(other Source) {
	s.Recordings, s.Samples = Add(s.Recordings, other.Recordings), Add(s.Samples, other.Samples)
	s.Newest = max(s.Newest, other.Newest)
	if s.Oldest == 0 || other.Oldest != 0 && other.Oldest < s.Oldest {
		s.Oldest = other.Oldest
	}
}

// Add records a source, or adds it to one of the same binary, event and day.
func (p *Provenance) Add(source Source) {
	for _, text := range []*string{&source.Name, &source.BuildID, &source.Event} {
		if len(*text) > maxSourceText {
			*text = strings.Clone((*text)[:maxSourceText])
		}
	}
	i, found := slices.BinarySearchFunc(p.sources, source, compareSources)
	if found {
		p.sources[i].add(source)
		return
	}
	if p.sources = slices.Insert(p.sources, i, source); len(p.sources) > maxSources {
		p.Omitted.add(p.sources[maxSources])
		p.sources = p.sources[:maxSources]
	}
}

// Sources yields the sources by day from the newest, then by name, build id and event.
func (p *Provenance) Sources() iter.Seq[Source] { return slices.Values(p.sources) }

// Total returns the sum of all sources, omitted or not. A recording counts once for each of its binaries and events.
func (p *Provenance) Total() Source {
	total := p.Omitted
	for _, source := range p.sources {
		total.add(source)
	}
	return total
}

// Len returns the number of sources that are listed.
func (p *Provenance) Len() int { return len(p.sources) }

func (p *Provenance) merge(other *Provenance) {
	p.Omitted.add(other.Omitted)
	for _, source := range other.sources {
		p.Add(source)
	}
}

func (p *Provenance) validate() error {
	for _, source := range p.sources {
		if !validBuildID(source.BuildID) {
			return fmt.Errorf("the build id %q of the source %q is not in lower-case hexadecimal", source.BuildID, source.Name)
		}
	}
	return nil
}
