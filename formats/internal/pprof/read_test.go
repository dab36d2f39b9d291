package pprof

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

func TestReadsLines(t *testing.T) {
	p := profileOf(
		"7 leaf@10:12 inner@20:21,outer@30:35 main@1:3",
		"2 inner@20:22,outer@30:35 main@1:3",
		"1 runtime.asyncPreempt@8:9 leaf@10:9 outer@30:31",
	)
	expectSamples(t, `leaf:8:0
 2: 7
 65535: 1
outer:2:0
 1: 0 leaf:1
 5: inner:2
  1: 0 leaf:7
  2: 2
main:0:0
 2: 0 outer:2
`, newRun(t, "", "").Decode(t, encode(t, p)))
}

func TestReadsLinkageNames(t *testing.T) {
	p := profileOf("3 _Z1fv@1:2")
	p.Function[0].Name = "f"
	expectSamples(t, "_Z1fv:3:0\n 1: 3\n", newRun(t, "", "").Decode(t, encode(t, p)))
}

func TestContextsKeepWholeStacks(t *testing.T) {
	p := profileOf("7 a@1:2 b@1:3,c@1:4 d@1:5", "2 a@1:2 d@1:6")
	run := newRun(t, "", "contexts")
	got := decode(t, run.Encode(t, run.Decode(t, encode(t, p))))
	expect(t, map[string]int64{"a:2 b:3 c:4 d:5": 7, "a:2 d:6": 2}, stacksOf(got, 0))
}

func TestChoosesSampleType(t *testing.T) {
	for _, c := range []struct{ types, option, want string }{
		{"cpu/nanoseconds samples/count", "", "1"},
		{"cpu/microseconds", "", "0"},
		{"cycles:u_sample/count cycles:u_event/count branches_sample/count branches_event/count", "", "2"},
		{"samples/count cpu/nanoseconds", "cpu", "1"},
		{"samples/count cpu/nanoseconds", "cpu/nanoseconds", "1"},
		{"objects/count space/bytes", "1", "1"},
		{"samples/count space/bytes", "", "it is a heap profile"},
		{"contentions/count delay/nanoseconds", "", "it does not measure the CPU"},
		{"goroutine/count", "", "it does not measure the CPU"},
		{"off_cpu/nanoseconds", "", "it does not measure the CPU"},
		{"samples/count", "cpu", "choose among samples/count"},
	} {
		p := &profile.Profile{Sample: []*profile.Sample{{}}}
		for i, name := range strings.Fields(c.types) {
			kind, unit, _ := strings.Cut(name, "/")
			p.SampleType, p.Sample[0].Value = append(p.SampleType, &profile.ValueType{Type: kind, Unit: unit}), append(p.Sample[0].Value, int64(i+1))
		}
		index, err := chooseType(p, c.option)
		if len(c.want) > 1 {
			expectError(t, err, c.want)
			expect(t, c.option != "", errors.Is(err, plugins.ErrUsage))
		} else if err != nil || fmt.Sprint(index) != c.want {
			t.Errorf("%s with %q: got %d, %v; want %s", c.types, c.option, index, err, c.want)
		}
	}
}

func TestNegativeSamples(t *testing.T) {
	p := profileOf("3 f@1:2", "5 g@1:2")
	p.Sample[1].Value[0] = -5
	run := newRun(t, "", "")
	expectSamples(t, "f:3:0\n 1: 3\n", run.Decode(t, encode(t, p)))
	expect(t, []string{"negative-samples"}, run.Warnings())
}

// recorded lists hits and stacks as text.
func recorded(m *symbolmap.Map) (lines []string) {
	for b := range m.Addresses.Binaries() {
		for offset, n := range b.Hits() {
			lines = append(lines, fmt.Sprintf("%s[%s] %#x: %d", b.ID().Path, b.ID().BuildID, offset, n))
		}
	}
	for stack, n := range m.Addresses.Stacks() {
		var offsets []uint64
		for _, f := range stack.Frames {
			offsets = append(offsets, f.Offset)
		}
		lines = append(lines, fmt.Sprintf("%#x: %d", offsets, n))
	}
	return lines
}

// fromPerf makes a profile as perf_to_profile does.
func fromPerf(command string) *profile.Profile {
	program := &profile.Mapping{ID: 1, Start: 0x555000, Limit: 0x557000, Offset: 0x2000, File: "/opt/app", BuildID: "AB12"}
	kernel := &profile.Mapping{ID: 2, Start: 0xffffffff9a000000, Limit: 0xffffffff9b000000, Offset: 0xffffffff9a000000, File: "[kernel.kallsyms]_text"}
	locations := []*profile.Location{
		{ID: 1, Mapping: program, Address: 0x555010}, {ID: 2, Mapping: program, Address: 0x55601f}, {ID: 3, Mapping: program, Address: 0x55602f},
		{ID: 4, Mapping: kernel, Address: 0xffffffff9a000040}, {ID: 5, Address: 0x99},
	}
	return &profile.Profile{
		SampleType: []*profile.ValueType{{Type: "cycles_sample", Unit: "count"}, {Type: "cycles_event", Unit: "count"}}, DefaultSampleType: "cycles_event",
		Comments: []string{"perf-command:" + command}, Mapping: []*profile.Mapping{program, kernel}, Location: locations,
		Sample: []*profile.Sample{
			{Location: locations[:3], Value: []int64{4, 4000}}, {Location: locations[3:4], Value: []int64{2, 2000}}, {Location: locations[4:], Value: []int64{1, 1000}},
		},
	}
}

func TestReadsPerfToProfile(t *testing.T) {
	hits := []string{"/opt/app[ab12] 0x2010: 4", "[kernel.kallsyms][] 0x40: 2"}
	for command, stacks := range map[string][]string{
		"perf record -g ./app -b":                    {"[0x2010 0x3020 0x3030]: 4"},
		"perf record -o b.data -g -- ./app -j 4":     {"[0x2010 0x3020 0x3030]: 4"},
		"perf record -b --call-graph=lbr ./app":      {"[0x2010 0x3020 0x3030]: 4"},
		"perf record -e cycles -gb ./app":            nil,
		"perf record -F 99 -b ./app":                 nil,
		"perf record --branch-filter any,u ./app -g": nil,
	} {
		run := newRun(t, "", "")
		m := run.Decode(t, encode(t, fromPerf(command)))
		expect(t, slices.Concat(hits, stacks), recorded(m))
		expect(t, []symbolmap.Event{{Name: "cycles", Samples: 7, Counted: true, Unit: "events", Periods: 7000}}, slices.Collect(m.Addresses.Events()))
		expect(t, len(stacks) == 0, slices.Contains(run.Warnings(), "false-stacks"))
	}
}

const gperftoolsMaps = `00400000-00402000 r-xp 00000000 08:01 7 /opt/app
7f000000-7f001000 r-xp 00028000 08:01 9 /lib/libc.so.6
`

func gperftoolsFile(order binary.AppendByteOrder, size int, samples ...uint64) (data []byte) {
	for _, word := range slices.Concat([]uint64{0, 3, 0, 10000, 0}, samples, []uint64{0, 1, 0}) {
		if size == 4 {
			data = order.AppendUint32(data, uint32(word))
		} else {
			data = order.AppendUint64(data, word)
		}
	}
	return append(data, gperftoolsMaps...)
}

func TestReadsGperftools(t *testing.T) {
	want := []string{"/opt/app[] 0x10: 5", "/opt/app[] 0x20: 3", "[0x10 0x105]: 5", "[0x20 0x105]: 3"}
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		for _, size := range []int{4, 8} {
			// A caller that all samples share is still a caller.
			expect(t, want, recorded(newRun(t, "", "").Decode(t, gperftoolsFile(order, size, 5, 2, 0x400010, 0x400105, 3, 2, 0x400020, 0x400105))))
		}
	}
	withSignalFrames := gperftoolsFile(binary.LittleEndian, 8, 5, 4, 0x400010, 0x7f000100, 0x400010, 0x400105, 3, 3, 0x400020, 0x7f000100, 0x400105)
	expect(t, want, recorded(newRun(t, "", "").Decode(t, withSignalFrames)))
}

func TestGperftoolsWithoutEnd(t *testing.T) {
	data := gperftoolsFile(binary.LittleEndian, 8, 5, 2, 0x400010, 0x400105)
	_, err := newRun(t, "", "").Read(plugintest.Input("cut", data[:9*8]))
	expectError(t, err, "cut short")
}

func TestDetectsOnlyProfiles(t *testing.T) {
	for _, name := range []string{"hot.cpu.pprof", "hot.heap.pprof", "calls.gperftools"} {
		data := fixture(t, name)
		expect(t, []bool{true, true}, []bool{detect(data), detect(data[:100])})
	}
	for _, name := range []string{"calls", "calls.c", "calls.exact", "regenerate"} {
		expect(t, false, detect(fixture(t, name)))
	}
	for _, text := range []string{"", "\n", "\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n", "\nmain:1:0\n 1: 1\n", "HPHP", "2\n10-20:1\n", "\x00\x00\x00\x00"} {
		expect(t, false, detect([]byte(text)))
	}
}

func seeds(t testing.TB) map[string][]byte {
	return map[string][]byte{
		"lines":      encode(t, profileOf("7 leaf@10:12 inner@20:21,outer@30:35 main@1:3", "2 inner@20:22,outer@30:35")),
		"addresses":  encode(t, fromPerf("perf record -gb")),
		"gperftools": gperftoolsFile(binary.LittleEndian, 4, 5, 2, 0x400010, 0x400105),
		"heap":       []byte("heap profile: 1: 8 [ 1: 8] @ heapprofile\n 1: 8 [ 1: 8] @ 0x400010 0x400105\n\nMAPPED_LIBRARIES:\n" + gperftoolsMaps),
	}
}

func TestTextHeapProfile(t *testing.T) {
	_, err := newRun(t, "", "").Read(plugintest.Input("heap", seeds(t)["heap"]))
	expectError(t, err, "it is a heap profile")
}

func TestRefusesAFloodOfEmptySamples(t *testing.T) {
	_, err := parse(&plugins.Env{}, []byte("\x32\x00\x32\x01a"+strings.Repeat("\x12\x00", 2*anyDensity)))
	expectError(t, err, "which no profiler writes")
}

func TestDamage(t *testing.T) {
	for data := range maps.Values(seeds(t)) {
		plugintest.SurviveDamage(t, Plugin(), data)
	}
}

func FuzzRead(f *testing.F) {
	for data := range maps.Values(seeds(f)) {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) { plugintest.Survive(t, Plugin(), data) })
}

func TestMappingsWithoutNames(t *testing.T) {
	p := fromPerf("perf record ./app")
	program, kernel := p.Mapping[0], p.Mapping[1]
	program.File, program.BuildID, p.Sample = "", "", []*profile.Sample{{Location: p.Location[:1], Value: []int64{1, 1}}, p.Sample[1]}
	hits := func() (sum uint64) {
		for b := range newRun(t, "", "no-periods").Decode(t, encode(t, p)).Addresses.Binaries() {
			n, _, _ := b.Totals()
			sum += n
		}
		return sum
	}
	expect(t, 2, hits()) // beside a named mapping, it is generated code
	kernel.File = ""
	expect(t, 3, hits())
}
