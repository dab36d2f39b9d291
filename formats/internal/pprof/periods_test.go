package pprof

import (
	"encoding/binary"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/testing/plugintest"
	"github.com/profconv/profconv/plugins"
)

func TestFrequencyModeOfPerfToProfile(t *testing.T) {
	p := fromPerf("perf record ./app")
	p.Sample[0].Value[1], p.Sample[1].Value[1] = 1000, 5000
	expect(t, []string{"/opt/app[ab12] 0x2010: 1", "[kernel.kallsyms][] 0x40: 5", "[0x2010 0x3020 0x3030]: 1"}, recorded(newRun(t, "", "").Decode(t, encode(t, p))))
	expect(t, "/opt/app[ab12] 0x2010: 4", recorded(newRun(t, "", "no-periods").Decode(t, encode(t, p)))[0])
}

func TestLinesSampledAtDifferentRates(t *testing.T) {
	sampled := func(stack string, period int64) plugins.Input {
		p := profileOf(stack)
		p.PeriodType, p.Period = &profile.ValueType{Type: "cpu", Unit: nanoseconds}, period
		input := plugintest.Input(stack, encode(t, p))
		input.Path = stack // it can be opened twice
		return input
	}
	unknown := plugintest.Input("unknown", encode(t, profileOf("7 h@1:2")))
	unknown.Path = "unknown"
	m, err := newRun(t, "", "").Read(sampled("3 f@1:2", 10_000_000), sampled("30 g@1:2", 1_000_000), unknown)
	if err != nil {
		t.Fatal(err)
	}
	expectSamples(t, "f:30:0\n 1: 30\ng:30:0\n 1: 30\nh:7:0\n 1: 7\n", m)
}

// Two samples of 10 ms are as much time as ten of 2 ms.
func TestGperftoolsAtDifferentRates(t *testing.T) {
	slow, fast := gperftoolsFile(binary.LittleEndian, 8, 2, 1, 0x400010), gperftoolsFile(binary.LittleEndian, 8, 10, 1, 0x400020)
	binary.LittleEndian.PutUint64(fast[3*8:], 2000)
	for options, want := range map[string][]string{
		"":           {"/opt/app[] 0x10: 6", "/opt/app[] 0x20: 6"},
		"no-periods": {"/opt/app[] 0x10: 2", "/opt/app[] 0x20: 10"},
	} {
		m, err := newRun(t, "", options).Read(plugintest.Input("slow", slow), plugintest.Input("fast", fast))
		if err != nil {
			t.Fatal(err)
		}
		m.Addresses.Normalize()
		expect(t, want, recorded(m))
	}
}
