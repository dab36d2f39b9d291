package frames

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/pclntab"
	"github.com/profconv/profconv/internal/recorded/counts"
	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Mapping is a recorded binary.
type Mapping struct {
	*pairing.Mapping
	// binary is nil if the mapping keeps bare addresses.
	binary    *binary
	addresser *objfile.Addresser
}

// File returns the binary that the mapping is symbolized against, or nil.
func (m *Mapping) File() *objfile.File {
	if m.binary == nil {
		return nil
	}
	return m.binary.file
}

// PlaceName stands for code without a name, as in [libc.so.6]. The mapping may be nil.
func (m *Mapping) PlaceName() string {
	switch {
	case m == nil || m.ID.Path == "":
		return "[unknown]"
	case strings.HasPrefix(m.ID.Path, "["):
		return m.ID.Path
	}
	return "[" + objfile.BaseName(m.ID.Path) + "]"
}

// HasLines reports whether its frames have files, lines and inlined calls, and not only the names of symbols.
func (m *Mapping) HasLines() bool {
	return m.binary != nil && (m.binary.goTable != nil || m.binary.program.Debug.HasDWARF())
}

// IsKernel reports whether its offsets count from a symbol of the kernel.
func (m *Mapping) IsKernel() bool {
	return m.ID.Origin == symbolmap.KernelText || m.ID.Origin == symbolmap.KernelStext
}

// FileOffset returns where a recorded offset lies in the file. Without the file, and in a kernel, the offset stays.
func (m *Mapping) FileOffset(offset uint64) uint64 {
	if address, found := m.addressOf(offset); found && !m.IsKernel() {
		for _, s := range m.binary.file.Segments {
			if s.Executable && address-s.Address < s.Size {
				return address - s.Address + s.Offset
			}
		}
	}
	return offset
}

// addressOf returns the address in the binary, if there is one.
func (m *Mapping) addressOf(offset uint64) (uint64, bool) {
	if m == nil || m.binary == nil {
		return 0, false
	}
	return m.addresser.Address(offset)
}

// Recording is a recording with its binaries open. Use it under parallel.Guard.
type Recording struct {
	env       *plugins.Env
	addresses *symbolmap.Addresses
	kind      counts.Kind
	forGo     bool

	paired *pairing.Result
	// mappings are the heaviest first.
	mappings []*Mapping
	byBinary map[*symbolmap.Binary]*Mapping
	binaries map[*pairing.Binary]*binary

	sink      Sink
	locations map[symbolmap.Address]location
}

// Open pairs a recording with all binaries that are found, and reads the debug information of the code that it touches.
func Open(ctx context.Context, env *plugins.Env, addresses *symbolmap.Addresses) (*Recording, error) {
	return open(ctx, env, addresses, false)
}

// With forGo, open keeps only Go programs, and stacks become what Go's runtime would have recorded.
func open(ctx context.Context, env *plugins.Env, addresses *symbolmap.Addresses, forGo bool) (*Recording, error) {
	paired, err := pairing.Pair(ctx, env, addresses, pairing.All)
	if err != nil {
		return nil, err
	}
	w := &Recording{
		env: env, addresses: addresses, kind: counts.KindOf(addresses), forGo: forGo, paired: paired,
		byBinary: map[*symbolmap.Binary]*Mapping{}, binaries: map[*pairing.Binary]*binary{},
	}
	for _, recorded := range paired.Mappings {
		m := &Mapping{Mapping: recorded}
		w.mappings, w.byBinary[m.Recorded] = append(w.mappings, m), m
	}
	if err := w.prepare(ctx); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close releases the binaries. Names stay valid.
func (w *Recording) Close() {
	for _, b := range w.binaries {
		b.close()
	}
}

// Program returns the heaviest mapping that is symbolized and is no library, or nil.
func (w *Recording) Program() *Mapping {
	if i := slices.IndexFunc(w.mappings, func(m *Mapping) bool { return m.binary != nil && m.binary.file.Program }); i >= 0 {
		return w.mappings[i]
	}
	return nil
}

// Emit hands the samples and the calls to a sink, and tallies them.
func (w *Recording) Emit(ctx context.Context, sink Sink) error {
	w.sink, w.locations = sink, map[symbolmap.Address]location{}
	if w.kind.HasBranches() {
		hasSamples := slices.ContainsFunc(w.mappings, func(m *Mapping) bool {
			samples, _, _ := m.Recorded.Totals()
			return samples > 0
		})
		if w.addBranches(!hasSamples && !w.forGo); w.forGo {
			w.env.Notef("the weights of calls are their counts in the branch stacks")
			return nil
		}
	}
	return w.addStacks(ctx)
}

func (w *Recording) prepare(ctx context.Context) error {
	for _, b := range w.paired.Binaries {
		if err := w.open(b); err != nil {
			return err
		}
	}
	if w.forGo {
		if err := w.keepGo(); err != nil {
			return err
		}
	}
	w.wantAddresses()
	for i, b := range w.paired.Binaries {
		if err := w.binaries[b].load(ctx, w.env); err != nil {
			return err
		}
		if err := w.checkFit(ctx, b, b.Given || i == 0); err != nil {
			return err
		}
	}
	if i := slices.IndexFunc(w.mappings, func(m *Mapping) bool { return !objfile.IsPseudoPath(m.ID.Path) }); i >= 0 && !w.forGo {
		if m := w.mappings[i]; m.binary == nil && m.Weight > 0 {
			w.env.Warnf("not-symbolized", 1, "%s of the recording keeps bare addresses: %v", textio.Percent(m.Weight, w.paired.Weight), m.Missing)
		}
	}
	return nil
}

func (w *Recording) open(found *pairing.Binary) error {
	b, err := openBinary(found.Binary)
	if err != nil && found.InPlace {
		w.leaveOut(found, err)
		return nil
	}
	if err != nil {
		return err
	}
	w.binaries[found] = b
	symbols := b.file
	if b.program != nil {
		symbols = b.program.SymbolFile()
	}
	for _, recorded := range found.Mappings {
		m := w.byBinary[recorded.Recorded]
		m.binary = b
		if m.addresser, err = b.file.Addresser(m.ID.Origin, symbols); err != nil {
			return fmt.Errorf("%s: %w", found.Path, err)
		}
	}
	return nil
}

func (w *Recording) leaveOut(b *pairing.Binary, cause error) {
	w.paired.Unpair(b, cause)
	for _, m := range b.Mappings {
		w.byBinary[m.Recorded].binary = nil
	}
}

// checkFit lets a binary that the user did not ask for, such as a library that was upgraded since, cost only its own names.
func (w *Recording) checkFit(ctx context.Context, b *pairing.Binary, essential bool) error {
	code := w.binaries[b].program
	if code == nil || !essential && b.Proven() {
		return nil
	}
	err := b.CheckCode(ctx, w.env, code, w.kind)
	if errors.Is(err, pairing.ErrMisfit) && !essential {
		w.env.Warnf("binary-mismatch", 1, "%v", err)
		w.leaveOut(b, err)
		return nil
	}
	return err
}

// keepGo leaves out other programs and libraries, whose calls would make the Go program's look colder.
func (w *Recording) keepGo() error {
	isGo := func(b *pairing.Binary) bool { return pclntab.IsGo(w.binaries[b].file) }
	if !slices.ContainsFunc(w.paired.Binaries, isGo) {
		if missing := w.paired.FirstMissing(); missing != nil && len(w.env.Binaries) == 0 {
			return fmt.Errorf("the recording has no Go program that is at hand: %w", missing)
		}
		w.env.Warnf("not-go", 1, "the recording is of no Go program, so go build has no use for its calls; check --binary, and %v",
			plugins.Remedy{Setting: "for", Text: "check --for"})
		return nil
	}
	for _, found := range w.paired.Binaries {
		switch b := w.binaries[found]; {
		case !isGo(found):
			w.leaveOut(found, nil)
		case b.goTable == nil && !found.HasDWARF:
			return fmt.Errorf("%s has neither DWARF nor the line table of Go 1.20 or later, so its start lines are unknown; build it with a newer Go", b.file.Path)
		}
	}
	return nil
}

// wantAddresses marks all code that the recording touches.
func (w *Recording) wantAddresses() {
	want := func(m *Mapping, offset uint64) {
		if address, found := m.addressOf(offset); found {
			m.binary.want(address)
		}
	}
	for _, m := range w.mappings {
		for offset := range m.Recorded.Hits() {
			want(m, offset)
		}
		for r := range m.Recorded.Ranges() {
			want(m, r.First)
		}
		for branch := range m.Recorded.Branches() {
			want(m, branch.From)
			want(m, branch.To)
		}
	}
	seen := map[symbolmap.Address]bool{}
	var sites []symbolmap.Address
	for stack := range w.addresses.Stacks() {
		sites = w.appendSites(sites[:0], stack.Frames)
		for _, site := range sites {
			if !seen[site] {
				seen[site] = true
				want(w.byBinary[site.Binary], site.Offset)
			}
		}
	}
}
