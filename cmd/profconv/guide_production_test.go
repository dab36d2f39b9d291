package main

import (
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func productionGuide(t *testing.T, g *guide) {
	testenv.NeedRecorder(t)
	g.run("cp -R %s/. .", testenv.Sources(t))
	release, record, roll, gate, build, ship := g.blocks[0], g.blocks[1], g.blocks[2], g.blocks[3], g.blocks[4], g.blocks[5]
	// Between the release and the head, every loop gets two comments before it.
	const edit = `sed -i 's|^ *for (|// One,\n// two.\n&|' app.c work.c` + "\n"
	const stale = "profconv convert -q rolling.symbolmap -o stale.prof\n" +
		"if profconv check stale.prof --binary head/app --min-match 90% >verdict 2>&1; then echo the stale profile passes; exit 1; fi\n"
	toIR := strings.Replace(build, "work.c -o head/app-fast", "-Qunused-arguments -S -emit-llvm -o -", 1)
	out := g.follow(release + record + roll + roll + edit + gate + stale + build + "head/app-fast\n" + toIR + ship + record + roll + gate)
	g.expect(out,
		`(?m)^ +\d{4}-\d\d-\d\d +\d .* [0-9a-f]{16,} +app$`,
		`is unchanged, [1-9][\d.]+% moved, 0.0% renamed`,
		`match by lines: 100.000%`,
		`"function_entry_count", i64 [1-9]\d\d`,
	)
}
