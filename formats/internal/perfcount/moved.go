package perfcount

import (
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// To run on huge pages, a program copies its code to memory of no file at the same address. perf records that over
// the file's mapping. Unmapping is not recorded, so generated code in the place of an unloaded library looks the same.

// hugePage is the smallest size of one, with pages of 4 KiB.
const hugePage = 2 << 20

// isAnonymous recognises the names that the kernel gives to memory with no file on a disk, and those of libhugetlbfs.
func isAnonymous(path string) bool {
	for _, prefix := range []string{"//anon", "/anon_hugepage", "[anon:", "/dev/zero", "/SYSV"} {
		if strings.HasPrefix(path, prefix) {
			return true
		}
	}
	isUnlinked := strings.HasSuffix(path, deletedMark)
	return strings.Contains(path, "/libhugetlbfs.tmp.") || isUnlinked && strings.HasPrefix(path, "/dev/hugepages/")
}

func (d *dso) isFile() bool { return strings.HasPrefix(d.Path, "/") && !isAnonymous(d.Path) }

// movedCopy returns the dso of the file's code in anonymous memory. It is another, so that its samples can be told.
func (d *dso) movedCopy() *dso {
	if d.moved {
		return d
	}
	if d.copy == nil {
		d.copy = &dso{file: d.file, moved: true}
	}
	return d.copy
}

// filesIn yields the parts of the files' areas that lie within a span.
func (n *node) filesIn(within span) iter.Seq[area] {
	return func(yield func(area) bool) {
		for at := within.first; ; {
			found, same := n.find(at, span{at, within.last})
			if found != nil && found.dso.isFile() && !yield(area{same, found.bias, found.dso}) || same.last == within.last {
				return
			}
			at = same.last + 1
		}
	}
}

// withAnonymous is [node.with] for anonymous memory, which keeps the files that it covers, here or in hidden.
func (n *node) withAnonymous(a area, hidden *node) *node {
	tree := n.with(a)
	for _, covered := range []*node{hidden, n} {
		for old := range covered.filesIn(a.span) {
			tree = tree.with(area{old.span, old.bias, old.dso.movedCopy()})
		}
	}
	// When perf attaches to a running process, it sees only what is left of the file on either side of the copy.
	if before, _ := n.find(a.first-1, everywhere); before != nil && before.dso.isFile() && a.fillsHugePages() {
		if now, same := tree.find(a.first, a.span); now.dso == a.dso && same == a.span {
			tree = tree.with(area{a.span, before.bias, before.dso.movedCopy()})
		}
	}
	return tree
}

// withFile is [node.with] for a file, whose code may start in anonymous memory just before it.
func (n *node) withFile(a area) *node {
	tree := n.with(a)
	before, _ := tree.find(a.first-1, everywhere)
	if before != nil && isAnonymous(before.dso.Path) && before.fillsHugePages() && a.first-before.first <= a.first+a.bias {
		tree = tree.with(area{before.span, a.bias, a.dso.movedCopy()})
	}
	return tree
}

func (s span) fillsHugePages() bool {
	return s.first%hugePage == 0 && s.last%hugePage == hugePage-1 && s.first != 0 && s.last != math.MaxUint64
}

// withMapping returns the tree of a process after a mapping. The copy is filled before it is made executable, so with
// perf record -d it comes as data first; then what it covers is remembered.
func (t *timeline) withMapping(a area, path string) *node {
	tree := t.at(math.MaxUint64)
	switch anonymous := isAnonymous(path); {
	case anonymous && a.dso == nil:
		for old := range tree.filesIn(a.span) {
			t.hidden = t.hidden.with(old)
		}
		return tree.with(a)
	case anonymous:
		return tree.withAnonymous(a, t.hidden)
	}
	if t.hidden = t.hidden.with(area{span: a.span}); a.dso != nil && a.dso.isFile() {
		return tree.withFile(a)
	}
	return tree.with(a)
}

// noteMoves names the guess, given the samples that it has placed in each file.
func noteMoves(env *plugins.Env, samples map[string]uint64) {
	for _, path := range slices.Sorted(maps.Keys(samples)) {
		if n := samples[path]; n > 0 {
			env.Notef("anonymous memory in the place of %s is taken for its code, moved to huge pages; it has %s", path, textio.Plural(n, "sample"))
		}
	}
}
