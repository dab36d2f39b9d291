package perfscript

import (
	"fmt"
	"strings"
	"testing"

	"github.com/profconv/profconv/formats/internal/perftest"
	"github.com/profconv/profconv/internal/testing/plugintest"
)

func TestChoosingProcesses(t *testing.T) {
	sample := func(task, time string, ip int) string {
		return fmt.Sprintf("%s [001] %s: 1 cycles: %16x\n", task, time, ip)
	}
	text := mapApp + "PERF_RECORD_COMM exec: app:7/7\nPERF_RECORD_FORK(7:9):(7:7)\n" +
		sample("app 7", "10.5", 0x500001) + sample("pool 2 9", "11.5", 0x500002) + sample("my tool 8", "12.5", 0x500003) +
		"PERF_RECORD_FORK(20:20):(7:7)\n" + sample("app 20/20", "13.5", 0x500004)
	for options, want := range map[string][]int{
		"pid=7": {1, 2}, "pid=8+20": {3, 4}, "pid=8,20": {3, 4}, "comm=app": {1, 2, 4}, "comm=my tool": {3}, "comm=app,since=11.5": {2, 4}, "since=1s,until=2s": {2, 3},
	} {
		var hits []string
		for _, n := range want {
			hits = append(hits, fmt.Sprintf("hit /my dir/app 100%d x1", n))
		}
		mustRead(t, options, text).Expect(t, "hit", hits...)
	}
	mustRead(t, "pid=7", mapApp+"    7           500030"+branches+"    8           500030"+branches).Expect(t, "hit range branch", counts...)
	for options, field := range map[string]string{"pid=7": "pid", "comm=app": "comm", "since=1": "time"} {
		_, err := perftest.Read(t, Plugin(), options, 1, plugintest.Input("text", []byte(mapApp+"           500030"+branches)))
		if err == nil || !strings.Contains(err.Error(), "add "+field+" to the fields") {
			t.Errorf("%s: got %v", options, err)
		}
	}
}
