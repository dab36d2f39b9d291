package instrindexed

import "math/bits"

// table chains names into buckets exactly as LLVM's generator does, since their order shows in the file.
type table struct {
	hashes []uint64
	// heads and next hold indexes into hashes plus one, so that zero ends a chain.
	heads, next []int32
}

func newTable(hashes []uint64) *table {
	t := &table{hashes: hashes, heads: make([]int32, 64), next: make([]int32, len(hashes))}
	for i := range hashes {
		if 4*(i+1) >= 3*len(t.heads) {
			t.resize(2 * len(t.heads))
		}
		t.prepend(int32(i + 1))
	}
	buckets := 1
	if len(hashes) > 2 {
		buckets = 1 << bits.Len(uint(len(hashes)*4/3))
	}
	if buckets != len(t.heads) {
		t.resize(buckets)
	}
	return t
}

func (t *table) prepend(item int32) {
	head := &t.heads[t.hashes[item-1]&uint64(len(t.heads)-1)]
	t.next[item-1], *head = *head, item
}

func (t *table) resize(buckets int) {
	old := t.heads
	t.heads = make([]int32, buckets)
	for _, item := range old {
		for item != 0 {
			next := t.next[item-1]
			t.prepend(item)
			item = next
		}
	}
}

// appendChain appends the indexes of the names in a bucket.
func (t *table) appendChain(chain []int, bucket int) []int {
	for item := t.heads[bucket]; item != 0; item = t.next[item-1] {
		chain = append(chain, int(item-1))
	}
	return chain
}
