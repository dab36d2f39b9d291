package perfscript

import (
	"strings"
	"testing"

	"github.com/profconv/profconv/formats/internal/perftest"
	"github.com/profconv/profconv/internal/testing/plugintest"
)

const (
	mapApp   = "PERF_RECORD_MMAP2 7/7: [0x500000(0x10000) @ 0x1000 08:01 5 1]: r-xp /my dir/app\n"
	mapLib   = "PERF_RECORD_MMAP2 7/7: [0x7f0000(0x10000) @ 0 <c0FFee>]: r-xp /lib/c.so\n"
	branches = " 0x500020/0x500030/P/-/-/0/  0x500100/0x500010/M/-/-/12/CALL\n"
	withDSO  = " 0x500020(/my dir/app)/0x500030(/my dir/app)/P/-/-/0/  0x500100(/my dir/app)/0x500010(/my dir/app)/P/-/-/0/\n"
)

var counts = []string{"hit /my dir/app 1030 x1", "range /my dir/app 1010-1020 x1", "branch /my dir/app 1020->1030 x1", "branch /my dir/app 1100->1010 x1"}

func mustRead(t *testing.T, options, text string) perftest.Outcome {
	t.Helper()
	if !detect([]byte(text)) {
		t.Fatalf("not detected:\n%s", text)
	}
	outcome, err := perftest.Read(t, Plugin(), options, 1, plugintest.Input("text", []byte(text)))
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

func TestChoicesOfFields(t *testing.T) {
	for fields, text := range map[string]string{
		"ip,brstack":         mapApp + "           500030" + branches,
		"brstack":            mapApp + branches,
		"pid,brstack":        "    7 " + mapApp + "    7 " + branches,
		"pid,tid,ip,brstack": "    7/7     " + mapApp + "    7/9                500030" + branches,
		"comm,ip,brstack":    "              cc " + mapApp + "              cc            500030" + branches,
		"default,brstack":    " a: b/0:1     7 [001]   1.5: " + mapApp + " a: b/0:1     7 [001]   1.600000:       9973 cycles:u:            500030 add+0x10 (/my dir/app)" + withDSO,
		"addr,ip,brstack":    mapApp + "            abcde           500030" + branches,
		"squeezed":           mapApp + "500030 0x500020/0x500030 0x500100/0x500010\n",
		"CRLF and comments":  strings.ReplaceAll("\ufeff# ========\n"+mapApp+"\n           500030"+branches, "\n", " \r\n"),
	} {
		t.Run(fields, func(t *testing.T) { mustRead(t, "", text).Expect(t, "hit range branch stack warning", counts...) })
	}
}

func TestCallStacks(t *testing.T) {
	const stack = "stack /my dir/app+1030 /my dir/app+1105 /lib/c.so#c0ffee+1040 /my dir/app+1020->/my dir/app+1030 /my dir/app+1100->/my dir/app+1010 x1"
	for name, text := range map[string]string{
		"addresses": mapApp + mapLib + "\n\t          500030\n\t          500105\n\t          7f1040\n" + branches,
		"spaces":    mapApp + mapLib + "\n    500030\n    500105\n    7f1040\n" + branches,
		"long pid":  "1234567 " + mapApp + mapLib + "1234567\n\t500030\n\t500105\n\t7f1040\n" + branches,
		"offsets": mapApp + mapLib + "app 7 1.5: 9973 cycles:\n\t1030 f(int (*)())+0x1 (inlined)\n\t1030 g+0x1 (/my dir/app)\n" +
			"\t1105 main+0x5 (/my dir/app)\n\t1040 [unknown] (/lib/c.so)\n" + withDSO,
	} {
		t.Run(name, func(t *testing.T) {
			mustRead(t, "", text).Expect(t, "hit range branch stack warning", append(counts[:len(counts):len(counts)], stack)...)
			mustRead(t, "no-stacks", text).Expect(t, "hit range branch stack warning", counts...)
		})
	}
}

func TestOffsetsWithoutFilesAreNotGuessed(t *testing.T) {
	const frames = "\n\t            1030\n\t            1105\n"
	mustRead(t, "", mapApp+mapLib+frames+branches).Expect(t, "hit range branch stack warning", append(counts[:len(counts):len(counts)], "warning offset-frames x1")...)
	mustRead(t, "", "\n\t            1030\n"+" 0x401020/0x401030/P/-/-/0/\n").Expect(t, "hit stack", "hit unnamed@zero 401030 x1")
	_, err := perftest.Read(t, Plugin(), "", 1, plugintest.Input("text", []byte(mapApp+frames)))
	perftest.ExpectError(t, err, "run perf script with dso")
}

func TestAggregatedCounts(t *testing.T) {
	mustRead(t, "", mapApp+"30\n           500030"+branches+"4\n\t500030\n"+branches+"           500030"+branches).
		Expect(t, "event hit range", "event (not named) x35 branches counted", "hit /my dir/app 1030 x35", "range /my dir/app 1010-1020 x35")
}

func TestSamplesWithoutBranches(t *testing.T) {
	mustRead(t, "", mapApp+"           500030\n           500030\n           600000\n").
		Expect(t, "hit stack tally", "hit /my dir/app 1030 x2", "tally samples counted x2", "tally samples outside any mapping x1")
	const events = "app 7 1.1: 1 cycles: 500001 f (/my dir/app)\napp 7 1.2: 1 faults: 500002\napp 7 1.3: 1 faults: 500002\n"
	mustRead(t, "", mapApp+events).Expect(t, "event hit", "event faults x2 counted", "event cycles x1", "hit /my dir/app 1002 x2")
	mustRead(t, "event=cycles", mapApp+events).Expect(t, "hit", "hit /my dir/app 1001 x1")
}

func TestWithoutMappings(t *testing.T) {
	mustRead(t, "", "           500030"+branches).Expect(t, "hit range warning", "hit unnamed@zero 500030 x1", "range unnamed@zero 500010-500020 x1", "warning no-mappings x1")
	mustRead(t, "", "           500030\n"+mapApp+"           500030\n").
		Expect(t, "hit tally warning", counts[0], "tally samples counted x1", "tally samples outside any mapping x1")
}

func TestProcesses(t *testing.T) {
	const other = "PERF_RECORD_MMAP2 8/8: [0x500000(0x10000) @ 0 08:01 6 1]: r-xp /other\n"
	mustRead(t, "", "7 "+mapApp+"8 "+other+"7 PERF_RECORD_FORK(9:9):(7:7)\n8 PERF_RECORD_FORK(8:10):(8:8)\n"+
		"    7            500007\n    8            500008\n    9            500009\n   10            500010\n").
		Expect(t, "hit warning", "hit /my dir/app 1007 x1", "hit /my dir/app 1009 x1", "hit /other 8 x1", "hit /other 10 x1")
	mustRead(t, "", mapApp+other+"           500007\n").Expect(t, "hit warning", "hit /other 7 x1", "warning no-process-ids x1")

	const again = "PERF_RECORD_MMAP2 8/8: [0x900000(0x10000) @ 0x1000 08:01 5 1]: r-xp /my dir/app\n"
	mustRead(t, "", mapApp+again+"           500030\n           900030\n").Expect(t, "hit warning", "hit /my dir/app 1030 x2")
}

func TestKernelAndLostRecords(t *testing.T) {
	mustRead(t, "", "PERF_RECORD_MMAP2 -1/0: [0xffffffff81000000(0x1000) @ 0xffffffff81000000 <ab>]: ---p [kernel.kallsyms]_text\n"+
		"PERF_RECORD_LOST lost 3\n ffffffff81000010\n").Expect(t, "hit warning", "hit [kernel.kallsyms]@_text#ab 10 x1", "warning lost-records x3")
}

func TestMessagesOfPerfAreReported(t *testing.T) {
	outcome := mustRead(t, "", "Warning:\nProcessed 10 events and lost 1 chunks!\n\nCheck IO/CPU overload!\n"+mapApp+"           500030"+branches)
	outcome.Expect(t, "event warning", "event (not named) x1 branches counted", "warning unreadable-lines x3")
	outcome.ExpectText(t, `line 1: "Warning:"`)
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		mapApp + " 500030 0x500020/0x500030/P/-/-/0/ 0x500100/0x50": `line 2: the branch "0x500100/0x50" is broken`,
		mapApp + " 500030 0x500020/0x500030/P/-/-/0/ 0x5001":        "line 2: the branch",
		"PERF_RECORD_MMAP2 7/7: [0x500000(0x1":                      "line 1: cannot read the PERF_RECORD_MMAP2",
		mapApp + "12\n":                                             "ends in a count",
		"401000\n401010\n":                                          "line 2: \"401010\" is no count",
		"hello\n":                                                   `line 1: "hello" is no sample`,
		mapApp + strings.Repeat("\t500000\n", maxFrames+1):          "deeper than the limit",
	} {
		_, err := perftest.Read(t, Plugin(), "", 1, plugintest.Input("text", []byte(text)))
		perftest.ExpectError(t, err, want)
	}
}

func TestLeavesOtherFormatsAlone(t *testing.T) {
	for _, text := range []string{
		"main:100:1\n 1: 10\n 2.1: 5 foo:5\n 3: bar:20\n  1: 20\n !CFGChecksum: 281479271677951\n",
		"[main:1 @ foo]:100:1\n 1.5: 10 PERF_RECORD_MMAP:3\n",
		"PERF_RECORD_MMAP(int):1:1\n 1: 1\n",
		":ir\nmain\n1234567890123456789\n2\n10\n20\n",
		"2\n10-20:1\n30-40:1\n1\n20->30:1\n",
		"",
	} {
		if detect([]byte(text)) {
			t.Errorf("it claims %q", text)
		}
	}
}

const seed = "7 " + mapApp + mapLib + "7 PERF_RECORD_COMM exec: a:9/9\napp 7 1.5: 9 cycles:\n\t1030 f (inlined)\n\t1030 g (/my dir/app)\n" + withDSO + "           500030\n"

func TestSurvivesDamage(t *testing.T) { plugintest.SurviveDamage(t, Plugin(), []byte(seed)) }

func FuzzRead(f *testing.F) {
	f.Add([]byte(seed))
	f.Add([]byte(mapApp + "3\n\t500030\n" + branches))
	f.Add([]byte(mapApp + "           500030\n  app.c:4" + branches + "|4 f();\n\n\t1030 f\n  a.h:1 (inlined)\n ABI:2 AX:0x5\n"))
	f.Fuzz(func(t *testing.T, data []byte) { plugintest.Survive(t, Plugin(), data) })
}

func TestPeriods(t *testing.T) {
	const ip = "           500030"
	for fields, c := range map[string]struct {
		heading string
		period  uint64
	}{
		"default":          {"  app     7 [001]   1.600000:       9973 cycles:u: " + ip, 9973},
		"squeezed":         {"app 7 1.6: 9973 cycles:u: 500030", 9973},
		"period,event,ip":  {"      9973 cycles:u: " + ip, 9973},
		"period,ip":        {"      9973 " + ip, 9973},
		"pid,period,ip":    {"      7       9973 " + ip, 9973},
		"pid,tid,period":   {"    7/7           9973", 9973},
		"time,period,ip":   {"   1.600000: 12345678901 " + ip, 12345678901},
		"pid,event,ip":     {"      7 cycles:u: " + ip, 0},
		"comm,pid,time,ip": {"             123       7    1.600000: " + ip, 0},
		"time,ip squeezed": {"1.6: 500030", 0},
	} {
		t.Run(fields, func(t *testing.T) {
			outcome := mustRead(t, "", mapApp+c.heading+branches)
			outcome.Expect(t, "hit range branch", counts...)
			if got := outcome.Map.Addresses.MeanPeriod(); got != c.period {
				t.Errorf("the period is %d, want %d", got, c.period)
			}
		})
	}
	text := mapApp + "app 7 1.5:          4 cycles: " + ip + strings.Repeat("\napp 7 1.6:          1 cycles:            500040", 2)
	mustRead(t, "", text).Expect(t, "hit tally", "hit /my dir/app 1030 x2", "hit /my dir/app 1040 x1", "tally samples counted x3")
	mustRead(t, "no-periods", text).Expect(t, "hit", "hit /my dir/app 1030 x1", "hit /my dir/app 1040 x2")
}

func TestPredictions(t *testing.T) {
	mustRead(t, "", mapApp+" 0x500020/0x500030/P/-/-/0/ 0x500014/0x500018/MN/-/-/0/COND/- 0x500012/0x500014/PN/-/-/0/ 0x500100/0x500010/M/-/-/12/CALL\n").
		Expect(t, "range mispredicted not-taken", "range /my dir/app 1010-1020 x1", "mispredicted /my dir/app 1014->next x1", "mispredicted /my dir/app 1100->1010 x1",
			"not-taken /my dir/app 1012 x1", "not-taken /my dir/app 1014 x1")
}
