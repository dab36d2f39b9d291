package converters

import (
	"context"
	"fmt"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/probe"
	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/refresh"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// keepFittingVersions lets the version of a function that fits a given binary win over its rivals. As it would win
// in any later merge too, that need not wait for a plugin that holds only one.
func (r *run) keepFittingVersions(ctx context.Context, m *symbolmap.Map) error {
	if !r.undecided || !m.Samples.Probes || len(r.Binaries) == 0 {
		return nil
	}
	fitting := map[[2]uint64]bool{}
	for _, path := range r.Binaries {
		descriptors, err := probeDescriptors(path)
		if found, missing := r.locator.Find(ctx, plugins.BinaryQuery{Path: path}); err == nil && missing == nil && descriptors == nil {
			descriptors, err = probeDescriptors(found.DebugPath)
		}
		if err != nil {
			return err
		}
		for guid, descriptor := range descriptors {
			fitting[[2]uint64{guid, descriptor.Checksum}] = true
		}
	}
	losers := refresh.KeepFitting(&m.Samples, func(name string, checksum uint64) bool { return fitting[[2]uint64{symbolmap.GUID(name), checksum}] })
	if len(losers) > 0 {
		r.env(nil, "").Notef("the inputs have different CFG checksums for %s, so the version that fits the binary is kept", textio.Some(losers))
	}
	return nil
}

// probeDescriptors returns nil for a file without pseudo probes.
func probeDescriptors(path string) (map[uint64]*probe.Descriptor, error) {
	file, err := objfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if !probe.Present(file) {
		return nil, nil
	}
	return probe.Descriptors(file)
}

// finalize follows every change of the map by a plugin, so that the next can trust it.
func (r *run) finalize(m *symbolmap.Map, author string) error {
	if err := m.Validate(); err != nil {
		return fmt.Errorf("%s gives an invalid profile: %w", author, err)
	}
	losses := m.SettleWith(symbolmap.Choice{KeepAll: true})
	r.undecided = losses.Undecided
	r.warnOfOverflow(losses.Saturated)
	return nil
}

// chooseVersions waits for the first plugin that holds only one, so that a tree of merges gives the bytes of one merge.
// Without a plugin, the map is for the caller.
func (r *run) chooseVersions(m *symbolmap.Map, next *choice) {
	if r.undecided && (next == nil || !next.KeepsVersions) {
		r.undecided = false
		r.warnOfOverflow(harness.Finalize(m, r.env(nil, "")))
	}
}

func (r *run) warnOfOverflow(saturated []string) {
	if !r.log.warnings.Has("counter-overflow") {
		r.env(nil, "").Warnf("counter-overflow", uint64(len(saturated)),
			"counts of %s have reached the largest value; use smaller weights, or scale the inputs down", textio.Some(saturated))
	}
}
