package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func TestProductionGuideRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("builds and records programs")
	}
	t.Parallel()
	testenv.NeedRecorder(t)
	w := newWorkshop(t)
	w.run("cp -R %s/. .", testenv.Sources(t))
	blocks := w.fenced("guide-production.md", "sh")
	if len(blocks) != 6 {
		t.Fatalf("the guide has %d blocks of commands", len(blocks))
	}
	release, record, roll, gate, build, ship := blocks[0], blocks[1], blocks[2], blocks[3], blocks[4], blocks[5]
	// Between the release and the head, every loop gets two comments before it.
	const edit = `sed -i 's|^ *for (|// One,\n// two.\n&|' app.c work.c` + "\n"
	const stale = "profconv convert -q rolling.symbolmap -o stale.prof\n" +
		"if profconv check stale.prof --binary head/app --min-match 90% >verdict 2>&1; then echo the stale profile passes; exit 1; fi\n"
	toIR := strings.Replace(build, "work.c -o head/app-fast", "-Qunused-arguments -S -emit-llvm -o -", 1)
	out := w.follow(release + record + roll + roll + edit + gate + stale + build + "head/app-fast\n" + toIR + ship + record + roll + gate)
	for _, want := range []string{
		`(?m)^ +\d{4}-\d\d-\d\d +\d .* [0-9a-f]{16,} +app$`,
		`is unchanged, [1-9][\d.]+% moved, 0.0% renamed`,
		`match by lines: 100.000%`,
		`"function_entry_count", i64 [1-9]\d\d`,
	} {
		if !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("the output lacks %s:\n%s", want, out)
		}
	}
}
