package refresh

import (
	"hash/fnv"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/textio"
)

// spelling is a name as it reads in the source, without the versions of its namespaces and packages.
type spelling struct {
	// short stands for the name without parameters and template arguments, and last for its last word.
	short, last uint64
	plain       string
	// whole stands for all of it, and pairs is the set of its neighbouring words. They are made on demand.
	whole uint64
	pairs []uint64
}

// versioned matches such inline namespaces as v11, __1, __cxx11, lts_20240116 and json_abi_v3_12_0.
var versioned = textio.Pattern(`^(_*[vV]\d[\d_]*|__[a-zA-Z]*\d+|\w+_[vV]?\d[\d_]*)$`)

func isWordByte(c byte) bool { return c == '_' || c-'0' < 10 || c|0x20-'a' < 26 || c >= 0x80 }

// words returns hashes of the identifiers and operators in a name.
func words(name string) (hashes []uint64) {
	for start, end := 0, 0; start < len(name); start = end {
		for end = start + 1; isWordByte(name[start]) && end < len(name) && isWordByte(name[end]); {
			end++
		}
		word := name[start:end]
		qualifies := strings.HasPrefix(name[end:], "::") || start > 0 && name[start-1] == '/'
		if word == ":" || word == " " || word == "/" || qualifies && word[len(word)-1]-'0' < 10 && versioned().MatchString(word) {
			continue
		}
		h := fnv.New64a()
		h.Write([]byte(word))
		hashes = append(hashes, h.Sum64())
	}
	return hashes
}

// mix hashes a sequence.
func mix(values ...uint64) (h uint64) {
	for _, value := range values {
		h = (h ^ value) * 0x9e3779b97f4a7c15
		h ^= h >> 29
	}
	return h
}

func spell(name string) *spelling {
	short := names.Short(name)
	if start, end := strings.IndexByte(short, '['), strings.LastIndexByte(short, ']'); short == name && start >= 0 && start < end {
		short = short[:start] + short[end+1:] // the type arguments of Go
	}
	if strings.HasPrefix(name, "_") {
		short = withoutParameters(short)
	}
	all := words(short)
	return &spelling{plain: short[strings.LastIndexAny(short, ":.")+1:], short: mix(all...), last: mix(all[max(len(all)-1, 0):]...)}
}

// withoutParameters removes those that are left in the name of a lambda.
func withoutParameters(name string) string {
	depth := 0
	return strings.Map(func(c rune) rune {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case depth <= 0:
			return c
		}
		return -1
	}, name)
}

// spelling may be called from many goroutines.
func (r *Refresher) spelling(name string) *spelling {
	s, found := r.spellings.Load(name)
	if !found {
		s, _ = r.spellings.LoadOrStore(name, spell(name))
	}
	return s.(*spelling)
}

func (r *Refresher) fullSpelling(name string) *spelling {
	s := r.spelling(name)
	if s.pairs == nil {
		plain, _, _ := strings.Cut(name, names.UniqueSuffix)
		all := append(words(names.Demangle(plain)), 0)
		s.whole, s.pairs = mix(all...), []uint64{0}
		// A pair that recurs is another each time, so that the set tells how often.
		seen := map[uint64]uint64{}
		for i := 1; i < len(all); i++ {
			pair := mix(all[i-1], all[i])
			seen[pair]++
			s.pairs = append(s.pairs, mix(pair, seen[pair]))
		}
		slices.Sort(s.pairs)
	}
	return s
}

// nameLikeness goes from 0 to 1, which is for names that read the same.
func (r *Refresher) nameLikeness(a, b string) float64 {
	return dice(r.fullSpelling(a).pairs, r.fullSpelling(b).pairs)
}

// resembles reports whether most of two names, without their scopes, is a start and an end that they share.
func (r *Refresher) resembles(a, b string) bool {
	a, b = r.spelling(a).plain, r.spelling(b).plain
	start, end, shorter := 0, 0, min(len(a), len(b))
	for start < shorter && a[start] == b[start] {
		start++
	}
	for start+end < shorter && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	return 3*(start+end) >= len(a)+len(b)
}

// dice returns the share that two sorted sets have in common.
func dice(a, b []uint64) float64 {
	total, common := len(a)+len(b), 0
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			a, b, common = a[1:], b[1:], common+2
		}
	}
	return float64(common) / float64(max(total, 1))
}
