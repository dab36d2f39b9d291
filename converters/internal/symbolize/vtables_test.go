package symbolize

import (
	"maps"
	"strings"
	"testing"
)

const accessText = `0 0x10 [0x88]: PERF_RECORD_MMAP2 7/7: [0x5000(0x1000) @ 0x1000 08:01 5 0]: r-xp /bin/app
0 0x20 [0x88]: PERF_RECORD_MMAP2 7/7: [0x7000(0x1000) @ 0x2000 <0a0b>]: r--p /bin/app
0 0x30 [0x88]: PERF_RECORD_MMAP2 7/7: [0x9000(0x1000) @ 0 08:01 6 0]: r--p /lib/other.so
1 0x40 [0x60]: PERF_RECORD_SAMPLE(IP, 0x4002): 7/8: 0x5010 period: 9 addr: 0x7020
 ... thread: app:7
2 0x50 [0x60]: PERF_RECORD_SAMPLE(IP, 0x4002): 7/7: 0x5010 period: 9 addr: 0x9020
3 0x60 [0x60]: PERF_RECORD_SAMPLE(IP, 0x4002): 9/9: 0x5010 period: 9 addr: 0x7020
4 0x70 [0x60]: PERF_RECORD_SAMPLE(IP, 0x4002): 5/5: 0x5010 period: 9 addr: 0x7020
`

func isApp(path string) bool { return path == "/bin/app" }

func TestAccessesBecomeFileOffsets(t *testing.T) {
	for _, text := range []string{accessText, strings.ReplaceAll(accessText, "\n", "\r\n")} {
		got, all, err := parseAccesses(t.Context(), strings.NewReader(text), isApp, func(pid string) bool { return pid != "5" })
		if want := (map[access]uint64{{0x1010, 0x2020}: 2}); !maps.Equal(got, want) || all != 3 || err != nil {
			t.Errorf("%v of %d, want %v of 3: %v", got, all, want, err)
		}
	}
}

func FuzzAccesses(f *testing.F) {
	f.Add(accessText)
	f.Fuzz(func(t *testing.T, text string) {
		if got, all, _ := parseAccesses(t.Context(), strings.NewReader(text), isApp, func(string) bool { return true }); uint64(len(got)) > all {
			t.Errorf("%d distinct accesses among %d", len(got), all)
		}
	})
}
