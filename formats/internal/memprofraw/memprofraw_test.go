package memprofraw

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/internal/testing/testenv"
	"github.com/profconv/profconv/symbolmap"
)

func words(values ...uint64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return data
}

// dump has one segment of 4 KiB with the build id ab, which the linker put at 0x1000.
func dump(version, bias uint64, blocks, stacks [][]byte) []byte {
	lists := [][]byte{
		words(1, bias+0x1000, bias+0x2000, bias, 1, 0xab, 0, 0, 0),
		slices.Concat(words(uint64(len(blocks))), slices.Concat(blocks...)),
		slices.Concat(words(uint64(len(stacks))), slices.Concat(stacks...)),
	}
	at := func(n int) uint64 { return uint64(48 + len(slices.Concat(lists[:n]...))) }
	return slices.Concat([]byte(memprof.RawMagic), words(version, at(3), at(0), at(1), at(2)), slices.Concat(lists...))
}

// block has a count, and a total size at byte 28. Histogram is a number of entries and their bytes.
func block(id uint64, count uint32, entries uint32, histogram ...byte) []byte {
	data := make([]byte, 144)
	binary.LittleEndian.PutUint32(data, count)
	binary.LittleEndian.PutUint64(data[28:], 1<<32*uint64(count))
	binary.LittleEndian.PutUint32(data[132:], entries)
	return slices.Concat(words(id), data, histogram)
}

func contexts(m *symbolmap.Map) map[string]string {
	got := map[string]string{}
	for site, stats := range m.HeapAddresses.All() {
		stack := ""
		for frame := range m.HeapAddresses.Frames(site.Stack) {
			stack += fmt.Sprintf("%s+%x ", frame.Binary.BuildID, frame.Offset)
		}
		count, _ := stats.Get(symbolmap.AllocCount)
		size, _ := stats.Get(symbolmap.TotalSize)
		got[stack] = fmt.Sprint(count, size>>32, stats.Histogram)
	}
	return got
}

func TestDumpsOfEachVersionAddUp(t *testing.T) {
	file := slices.Concat(
		// The lists are in different orders, and one stack could not be unwound.
		dump(5, 0x7000, [][]byte{block(1, 2, 2, 5, 0, 3, 0x20), block(2, 1, 0), block(3, 9, 0)}, [][]byte{words(3, 0), words(2, 2, 0x9000, 0x8020), words(1, 2, 0x8010, 0x8020)}),
		// Another process has other ids and addresses.
		dump(4, 0x20000, [][]byte{block(2, 10, 1, words(100)...)}, [][]byte{words(2, 2, 0x21010, 0x21020)}),
		dump(3, 0, [][]byte{block(7, 100, 0)[:8+132]}, [][]byte{words(7, 2, 0x1010, 0x1020)}),
	)
	want := map[string]string{"ab+1010 ab+1020 ": "112 112 [105 12]", "+0 ab+1020 ": "1 1 []", "+0 ": "9 9 []"}
	if got := contexts(plugintest.New(t, Plugin(), "").Decode(t, file)); !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadFilesAreExplained(t *testing.T) {
	good := dump(5, 0, [][]byte{block(1, 1, 0)}, [][]byte{words(1, 1, 0x1000)})
	for want, file := range map[string][]byte{
		"of version 6":                  dump(6, 0, nil, nil),
		"is cut short":                  good[:len(good)-1],
		"other output stands before":    append([]byte("hello\n"), good...),
		"other data follows":            append(slices.Clone(good), "bye\n"...),
		"the stack 1, which is not":     dump(5, 0, [][]byte{block(1, 1, 0)}, [][]byte{words(2, 0)}),
		"more than 10000 frames":        dump(5, 0, nil, [][]byte{words(2, 1<<61)}),
		"longer than it claims":         dump(5, 0, nil, [][]byte{words(2, 0, 5)}),
		"without print_text in MEMPROF": []byte(reportMagic + "\n"),
	} {
		if _, err := plugintest.New(t, Plugin(), "").Read(plugintest.Input("in", file)); err == nil || !strings.Contains(err.Error(), want) || !Plugin().Detect(file) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	good[48+8+24] = 0
	r := plugintest.New(t, Plugin(), "")
	if r.Decode(t, good); !slices.Equal(r.Warnings(), []string{"no-build-id"}) {
		t.Errorf("a program with no build id gives %v", r.Warnings())
	}
}

func fixture(t testing.TB) []byte {
	return testenv.ReadFile(t, testenv.Path("testdata", "heap", "one-22.memprofraw"))
}

func TestDamage(t *testing.T) { plugintest.SurviveDamage(t, Plugin(), fixture(t)) }

func FuzzRead(f *testing.F) {
	f.Add(fixture(f))
	f.Add(dump(4, 0, [][]byte{block(2, 10, 1, words(100)...)}, [][]byte{words(2, 1, 0x1010)}))
	f.Fuzz(func(t *testing.T, data []byte) { plugintest.Survive(t, Plugin(), data) })
}

// BenchmarkFrames looks up a million addresses, of which 5,000 are distinct.
func BenchmarkFrames(b *testing.B) {
	var addresses []byte
	for random := rand.New(rand.NewPCG(1, 2)); len(addresses) < 8<<20; {
		addresses = binary.LittleEndian.AppendUint64(addresses, 23*random.Uint64N(5000))
	}
	b.Run("table", func(b *testing.B) {
		for b.Loop() {
			newFrameTable(&memprof.Dump{}, &allocations{}).of(addresses)
		}
	})
	b.Run("map", func(b *testing.B) {
		for b.Loop() {
			frames := map[uint64]symbolmap.FrameID{}
			for i := 0; i < len(addresses); i += 8 {
				if address := binary.LittleEndian.Uint64(addresses[i:]); frames[address] == 0 {
					frames[address] = 1
				}
			}
		}
	})
}
