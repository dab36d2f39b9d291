package perfdata

import "testing"

func TestCodeOnHugePages(t *testing.T) {
	const (
		text, huge = 0x400000, 2 << 20
		anon       = "//anon"
	)
	type mapping struct {
		start, size, offset uint64
		path                string
		misc                uint16
	}
	// The sample is in the second huge page of the code, at the offset 0x201010 of the file.
	app, copied := mapping{text, 3 * huge, 0x1000, "/app", 0}, mapping{text + huge, huge, 0, anon, 0}
	data := mapping{text + huge, huge, 0, anon, miscMmapData}
	const moved = "hit /app 201010 x1"
	for name, c := range map[string]struct {
		mappings []mapping
		want     string
	}{
		"anonymous":               {[]mapping{app, copied}, moved},
		"twice":                   {[]mapping{app, copied, copied}, moved},
		"beyond the file":         {[]mapping{app, {huge, 8 * huge, 0, anon, 0}}, moved},
		"hugetlbfs":               {[]mapping{app, {text + huge, huge, 0, "/anon_hugepage (deleted)", 0}}, moved},
		"writable at first":       {[]mapping{app, data, copied}, moved},
		"attached, after a rest":  {[]mapping{{text, huge, 0x1000, "/app", 0}, copied}, moved},
		"attached, before a rest": {[]mapping{copied, {text + 2*huge, huge, 0x401000, "/app", 0}}, moved},
		"before a whole file":     {[]mapping{copied, {text + 2*huge, huge, 0x1000, "/app", 0}}, "hit //anon 10 x1"},
		"beside a file":           {[]mapping{{text, 0x1000, 0x1000, "/app", 0}, copied}, "hit //anon 10 x1"},
		"another file between":    {[]mapping{app, data, {text, 3 * huge, 0, "/font", miscMmapData}, copied}, "hit //anon 10 x1"},
	} {
		t.Run(name, func(t *testing.T) {
			b := plain()
			for i, m := range c.mappings {
				b.add(recordMmap, modeUser|m.misc, int32(7), int32(7), m.start, m.size, m.offset, m.path, b.trailer(uint64(1+i), 7))
			}
			b.hit(10, 7, text+huge+0x10)
			outcome := b.read(t, "")
			if outcome.Expect(t, "hit warning", c.want); c.want == moved {
				outcome.ExpectText(t, "moved to huge pages; it has 1 sample")
			} else {
				outcome.Expect(t, "note")
			}
		})
	}
}

func TestAnonymousCodeOfAnotherProcess(t *testing.T) {
	b := plain()
	b.mmap(1, 7, 0x500000, "/app")
	b.mmap(2, 8, 0x500000, "//anon")
	b.hit(3, 8, 0x500010)
	b.read(t, "").Expect(t, "hit note", "hit //anon 1010 x1")
}
