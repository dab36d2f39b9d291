package symbolmap

import (
	"cmp"
	"math"
	"slices"
)

func (c *Counters) finalize(choice Choice, losses *Losses) {
	c.compact()
	kept := c.sorted[:0]
	for rest := c.sorted; len(rest) > 0; {
		f, shapes := rest[0], 1
		for shapes < len(rest) && (shapes == 1 || !choice.KeepAll) && rest[shapes].Hash == f.Hash && rest[shapes].Name == f.Name {
			shapes++
		}
		if shapes > 1 && choice.KeepAll {
			losses.Undecided, shapes = true, 1
		}
		if shapes > 1 {
			var counted, bitmaps bool
			if f, counted, bitmaps = reconcile(rest[:shapes]); !counted || !bitmaps {
				losses.Shapes = append(losses.Shapes, f.Name)
			}
			if counted && !bitmaps {
				losses.Bitmaps = append(losses.Bitmaps, f.Name)
			}
		}
		if f.saturated() {
			losses.Saturated = append(losses.Saturated, f.Name)
		}
		kept, rest = append(kept, f), rest[shapes:]
	}
	clear(c.sorted[len(kept):])
	c.sorted = kept
}

// reconcile adds to the heaviest shape all that fits it, and reports whether all counts did, and all bitmaps.
// Lacking a bitmap or a kind of value contradicts nothing: the same function can be built without them.
func reconcile(shapes []*Function) (f *Function, counted, bitmaps bool) {
	slices.SortStableFunc(shapes, func(a, b *Function) int { return cmp.Compare(b.Total(), a.Total()) })
	f, counted, bitmaps = shapes[0], true, true
	for _, other := range shapes[1:] {
		if compareCounterShapes(f, other) != 0 {
			counted = false
			continue
		}
		f.addCounts(other)
		if makeRoom(&f.Bitmap, other.Bitmap) {
			f.addBitmap(other)
		} else {
			bitmaps = false
		}
		for kind := range ValueKinds {
			if makeRoom(&f.Sites[kind], other.Sites[kind]) {
				f.addSites(other, kind)
			} else {
				counted = false
			}
		}
	}
	return f, counted, bitmaps
}

// makeRoom gives an empty slice the length of other, and reports whether other can then be added to it.
func makeRoom[T any](own *[]T, other []T) bool {
	if len(*own) == 0 && len(other) > 0 {
		*own = make([]T, len(other))
	}
	return len(other) == 0 || len(other) == len(*own)
}

func (f *Function) saturated() bool {
	if f.Pseudo == NotPseudo && len(f.Counts) > 0 && slices.Max(f.Counts) >= MaxCounter {
		return true
	}
	for _, sites := range f.Sites {
		for _, site := range sites {
			if slices.ContainsFunc(site, func(v Value) bool { return v.Count == math.MaxUint64 }) {
				return true
			}
		}
	}
	return false
}
