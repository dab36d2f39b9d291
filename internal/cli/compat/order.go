package compat

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/profconv/profconv/internal/cli/compat/llvmtext"
	"github.com/profconv/profconv/internal/profile/partition"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// profdataOrder is llvm-profdata order.
type profdataOrder struct {
	profdataReport
	tests uint64
}

func setUpProfdataOrder(j *toolJob) action {
	o := &profdataOrder{profdataReport: newProfdataReport(j)}
	o.declareOutput()
	j.flags.Number(&o.tests, "num-test-traces", "keep the last N traces aside, and judge the order by them")
	return o.run
}

func (o *profdataOrder) run(ctx context.Context, args []string) error {
	if len(args) != 1 {
		return errors.New("order takes one input; merge several first")
	}
	const remedy = "profile a build with -fprofile-generate -ftemporal-profile"
	profile, err := o.load(ctx, args[0])
	if err != nil {
		return err
	}
	if profile.counters == nil {
		return fmt.Errorf("%s: a sample profile has no traces; %s", args[0], remedy)
	}
	traces := slices.Clone(profile.counters.TracesInOrder())
	switch {
	case o.tests > 0 && o.tests >= uint64(len(traces)):
		return fmt.Errorf("--num-test-traces must be smaller than the total number of traces: expected: < %d, actual: %d", len(traces), o.tests)
	case len(traces) == 0:
		o.warn("empty-input", args[0]+" has no traces, so no function is ordered; "+remedy)
	}
	// The reference tool gives every trace the same say, and so does its report.
	for i := range traces {
		traces[i] = symbolmap.Trace{Weight: 1, Functions: traces[i].Functions}
	}
	training := len(traces) - int(o.tests)
	order, err := partition.OrderTraces(ctx, runtime.GOMAXPROCS(0), traces[:training])
	if err != nil {
		return err
	}
	names, all := profile.counters.NamesByGUID(), len(order)
	if order = slices.DeleteFunc(order, func(guid uint64) bool { return names[guid] == "" }); len(order) < all {
		o.warn("names-unknown", fmt.Sprintf("the order leaves out %s that the traces know only by MD5; order a profile from which no function was dropped", textio.Plural(all-len(order), "function")))
	}
	return o.print(llvmtext.Order(order, names, traces[training:]), args...)
}
