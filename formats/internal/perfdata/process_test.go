package perfdata

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/profconv/profconv/internal/testing/maptest"
)

func plain() *builder { return newBuilder(testEvent{name: "cycles", fields: basicFields}) }

func TestConcurrentRunsOfOnePIE(t *testing.T) {
	b := newBuilder(testEvent{name: "cycles", fields: branchFields})
	bases := map[int32]uint64{7: 0x555500000000, 8: 0x566600000000}
	for pid, base := range bases {
		b.mmap(1, pid, base, "/bin/app")
	}
	for i := range uint64(10000) {
		pid := int32(7 + i%2)
		base := bases[pid]
		b.sample(testSample{time: 2 + i, pid: pid, ip: base + 0x30, branches: [][3]uint64{{base + 0x20, base + 0x30}, {base + 0x100, base + 0x10}}})
	}
	b.read(t, "").Expect(t, "hit range branch tally", "hit /bin/app 1030 x10000", "range /bin/app 1010-1020 x10000",
		"branch /bin/app 1020->1030 x10000", "branch /bin/app 1100->1010 x10000", "tally samples counted x10000")
}

// TestOrderOfRecordsDoesNotMatter compares with a model that has a map of pages for each process.
func TestOrderOfRecordsDoesNotMatter(t *testing.T) {
	const page, pagesPerMapping = 0x4000, 4
	type shown struct {
		path   string
		offset uint64
	}
	maptest.Check(t, func(t *rapid.T) {
		b := plain()
		pages := map[int32]map[uint64]shown{1: {}, 2: {}, 3: {}}
		hits := map[shown]int{}
		var records [][]byte
		for time := uint64(1); time < 60; time++ {
			pid, at := rapid.Int32Range(1, 3).Draw(t, "pid"), rapid.Uint64Range(1, 10).Draw(t, "page")
			switch b.records = nil; rapid.IntRange(0, 9).Draw(t, "action") {
			case 0, 1, 2:
				path := rapid.SampledFrom([]string{"/a", "/b", "/c"}).Draw(t, "path")
				b.mmap(time, pid, at*page, path)
				for i := range uint64(pagesPerMapping) {
					pages[pid][at+i] = shown{path, 0x1000 + i*page}
				}
			case 3:
				parent := rapid.Int32Range(1, 3).Draw(t, "parent")
				b.fork(time, pid, parent)
				pages[pid] = maps.Clone(pages[parent])
			case 4:
				b.exec(time, pid)
				clear(pages[pid])
			default:
				within := rapid.SampledFrom([]uint64{0, page - 1}).Draw(t, "within")
				b.hit(time, pid, at*page+within)
				if s, mapped := pages[pid][at]; mapped {
					hits[shown{s.path, s.offset + within}]++
				}
			}
			records = append(records, b.records)
		}
		var want []string
		for _, s := range slices.SortedFunc(maps.Keys(hits), func(a, b shown) int { return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.offset, b.offset)) }) {
			want = append(want, fmt.Sprintf("hit %s %x x%d", s.path, s.offset, hits[s]))
		}
		b.records = slices.Concat(rapid.Permutation(records).Draw(t, "order")...)
		mustRead(t, "", stream(b.pipe())).Expect(t, "hit warning", want...)
	})
}

func TestMappingFarBehindItsSamples(t *testing.T) {
	late := func(distance int, rounds bool) *builder {
		b := plain()
		b.mmap(1, 7, 0x500000, "/bin/old")
		b.hit(2, 7, 0x500010)
		b.hit(4, 7, 0x500010)
		for range 4 {
			if b.pad(distance / 4); rounds {
				b.add(recordFinishedRound, 0)
			}
		}
		b.mmap(3, 7, 0x500000, "/bin/new")
		return b
	}
	right := []string{"hit /bin/new 1010 x1", "hit /bin/old 1010 x1"}
	// A stream waits for its rounds, and a file is read again.
	late(2*fileWindow.calm, false).read(t, "").Expect(t, "hit warning", right...)
	broken := late(2*streamWindow.least, true)
	mustRead(t, "", save(t, t.TempDir(), "data", broken.file())).Expect(t, "hit warning", right...)
	mustRead(t, "", stream(broken.pipe())).Expect(t, "hit warning", "hit /bin/old 1010 x2", "warning late-mappings x1")
}

func TestSecondPassKnowsTheChangesThatWereLongApplied(t *testing.T) {
	const rounds, perRound = 4, 100
	b := plain()
	for round := range int32(rounds) {
		for i := range int32(perRound) {
			pid := 1 + round*perRound + i
			b.mmap(uint64(10*pid), pid, 0x500000, "/bin/old")
			b.hit(uint64(10*pid+5), pid, 0x500010)
		}
		b.pad(2 * fileWindow.calm)
	}
	b.mmap(12, 1, 0x500000, "/bin/new")
	mustRead(t, "", save(t, t.TempDir(), "data", b.file())).Expect(t, "hit warning", "hit /bin/new 1010 x1", fmt.Sprint("hit /bin/old 1010 x", rounds*perRound-1))
}

func TestWithoutTimesTheFileGivesTheOrder(t *testing.T) {
	b := newBuilder(testEvent{name: "cycles", fields: sampleIP | sampleTID})
	b.hit(0, 7, 0x500010)
	b.mmap(0, 7, 0x500000, "/bin/a")
	b.hit(0, 7, 0x500020)
	b.mmap(0, 7, 0x500000, "/bin/b")
	b.hit(0, 7, 0x500030)
	b.read(t, "").Expect(t, "hit tally warning", "hit /bin/a 1020 x1", "hit /bin/b 1030 x1", "tally samples counted x2", "tally samples outside any mapping x1")
}

func TestKernel(t *testing.T) {
	const slid = 0xffffffff9a000000
	for _, c := range []struct {
		start, size uint64
		name, want  string
	}{
		{slid, 0x1000000, "[kernel.kallsyms]_text", "hit [kernel.kallsyms]@_text#abcd 1234 x1"},
		{0, 0xffffffff9fffffff, "[kernel.kallsyms]_stext", "hit [kernel.kallsyms]@_stext#abcd 1234 x1"},
	} {
		b := plain()
		b.mmapKernel(c.start, c.size, slid, c.name)
		b.mmapKernel(0xffffffffc0000000, 0x1000, 0, "/lib/modules/x.ko")
		b.buildID(modeKernel, "/boot/vmlinux-6.1", "abcd")
		b.buildID(modeKernel, "/lib/modules/x.ko", "1111")
		b.sample(testSample{time: 1, pid: 7, mode: modeKernel, ip: slid + 0x1234})
		b.sample(testSample{time: 2, pid: 8, mode: modeKernel, ip: 0xffffffffc0000010})
		b.sample(testSample{time: 3, pid: 8, mode: modeGuestKernel, ip: slid + 0x1234})
		b.hit(4, 7, 0x500000)
		b.read(t, "").Expect(t, "hit tally", "hit /lib/modules/x.ko#1111 10 x1", c.want, "tally samples counted x2", "tally samples outside any mapping x2")
	}
}

func TestDataMappingHidesCode(t *testing.T) {
	b := plain()
	b.mmap(1, 7, 0x500000, "/bin/app")
	b.add(recordMmap, modeUser|miscMmapData, int32(7), int32(7), 0x501000, 0x1000, 0, "//anon", b.trailer(2, 7))
	for _, ip := range []uint64{0x500fff, 0x501000, 0x502000} {
		b.hit(3, 7, ip)
	}
	b.read(t, "").Expect(t, "hit", "hit /bin/app 1fff x1", "hit /bin/app 3000 x1")
}

func TestSeveralFilesOfOnePath(t *testing.T) {
	for name, c := range map[string]struct {
		mappings func(*builder)
		want     []string
	}{
		"build ids in the mappings": {func(b *builder) {
			b.mmapWithID(1, 7, 0x500000, "/bin/app (deleted)", "01")
			b.mmapWithID(2, 8, 0x500000, "/bin/app", "02")
		}, []string{"hit /bin/app#01 1007 x1", "hit /bin/app#02 1008 x1"}},
		"the table has the last": {func(b *builder) {
			b.mmapInode(1, 7, 0x500000, "/bin/app", 5, 1)
			b.mmapInode(2, 8, 0x500000, "/bin/app", 5, 2)
			b.buildID(modeUser, "/bin/app", "02")
		}, []string{"hit /bin/app#02 1008 x1", "hit /bin/app (replaced) 1007 x1", "warning replaced-binary x1"}},
		"the table has two": {func(b *builder) {
			b.mmap(1, 7, 0x500000, "/bin/app")
			b.buildID(modeUser, "/bin/app", "01")
			b.buildID(modeUser, "/bin/app", "02")
		}, []string{"hit /bin/app (replaced) 1007 x1", "warning replaced-binary x1"}},
		"one file, first seen in /proc": {func(b *builder) {
			b.mmapInode(0, 7, 0x500000, "/bin/app", 5, 0)
			b.mmapInode(2, 8, 0x500000, "/bin/app", 5, 2)
			b.buildID(modeUser, "/bin/app", "02")
		}, []string{"hit /bin/app#02 1007 x1", "hit /bin/app#02 1008 x1"}},
		"deleted": {func(b *builder) {
			b.mmap(1, 7, 0x500000, "/bin/app (deleted)")
		}, []string{"hit /bin/app 1007 x1", "warning deleted-binary x1"}},
		"deleted, in the table": {func(b *builder) {
			b.mmap(1, 7, 0x500000, "/bin/app (deleted)")
			b.buildID(modeUser, "/bin/app (deleted)", "01")
		}, []string{"hit /bin/app#01 1007 x1"}},
		"deleted and replaced": {func(b *builder) {
			b.mmapInode(2, 7, 0x500000, "/bin/app (deleted)", 5, 0)
			b.mmapInode(1, 8, 0x500000, "/bin/app", 6, 0)
			b.buildID(modeUser, "/bin/app", "02")
		}, []string{"hit /bin/app#02 1008 x1", "hit /bin/app (replaced) 1007 x1", "warning replaced-binary x1"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := plain()
			c.mappings(b)
			b.hit(3, 7, 0x500007)
			b.hit(3, 8, 0x500008)
			b.read(t, "").Expect(t, "hit warning", c.want...)
		})
	}
}
