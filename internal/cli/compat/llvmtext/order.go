package llvmtext

import (
	"strings"

	"github.com/profconv/profconv/internal/profile/partition"
	"github.com/profconv/profconv/symbolmap"
)

// Order prints functions for a linker's order file. With test traces, it judges the order by them.
func Order(order []uint64, names map[uint64]string, tests []symbolmap.Trace) string {
	var p page
	p.line("# Ordered %d functions", len(order))
	if len(tests) > 0 {
		p.line("# Total area under the page fault curve: %e", float32(partition.Area(order, tests)))
	}
	p.line(`# Warning: Mach-O may prefix symbols with "_" depending on the linkage and this output does not take that into account. ` +
		"Some post-processing may be required before passing to the linker via -order_file.")
	for _, guid := range order {
		name := names[guid]
		if file, symbol, _ := strings.Cut(name, ";"); symbol != "" {
			if name = symbol; file != "" {
				p.line("# %s", file)
			}
		}
		p.line("%s", name)
	}
	return p.String()
}
