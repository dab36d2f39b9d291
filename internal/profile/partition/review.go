package partition

import "slices"

// judge measures parts by the traces themselves, for which groups are only a stand-in. It reuses its storage.
type judge struct {
	// rest holds, for each trace, the earliest call into the page at hand. Between pages it is all zero.
	rest  []int32
	plain []function
}

// leastGain is asked of a partition, as it has seen the traces that judge it and will do worse on others.
const leastGain = 1.03

// review undoes the partition of a part unless that beats the order of first calls, which is hard to beat where
// runs differ only in what they skip. Parts start at pages, so each can be judged alone.
func (j *judge) review(part []function, weights []float64) {
	if len(part) <= functionsInPage {
		return
	}
	if j.rest == nil {
		j.rest = make([]int32, len(weights))
	}
	j.plain = append(j.plain[:0], part...)
	slices.SortFunc(j.plain, byFirstCall)
	if j.area(j.plain, weights) <= leastGain*j.area(part, weights) {
		copy(part, j.plain)
	}
}

// area is what the pages of a part add to [Area]: each counts from its first call to the end of the trace.
func (j *judge) area(part []function, weights []float64) (area float64) {
	for page := range slices.Chunk(part, functionsInPage) {
		for _, f := range page {
			for _, c := range f.calls {
				j.rest[c.trace] = max(j.rest[c.trace], c.rest)
			}
		}
		for _, f := range page {
			for _, c := range f.calls {
				area += float64(weights[c.trace] * float64(j.rest[c.trace]))
				j.rest[c.trace] = 0
			}
		}
	}
	return area
}
