package pprof

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/pclntab"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// module is a recorded binary.
type module struct {
	*symbolmap.Binary
	weight uint64
	// image is nil if the binary is not used; missing then says why, if it was sought in vain.
	image     *image
	missing   error
	addresser func(offset uint64) (uint64, bool)
	// mapping is made on first use.
	mapping *profile.Mapping
}

// addressOf returns the address in the image, if there is one.
func (m *module) addressOf(offset uint64) (uint64, bool) {
	if m == nil || m.image == nil {
		return 0, false
	}
	return m.addresser(offset)
}

func (m *module) isKernel() bool {
	return m != nil && (m.ID().Origin == symbolmap.KernelText || m.ID().Origin == symbolmap.KernelStext)
}

// recordingWriter symbolizes addresses.
type recordingWriter struct {
	*builder
	env       *plugins.Env
	addresses *symbolmap.Addresses
	// modules are the heaviest first.
	modules  []*module
	byBinary map[*symbolmap.Binary]*module
	images   map[plugins.Binary]*image
	places   map[symbolmap.Address]*profile.Location
}

func addRecording(ctx context.Context, env *plugins.Env, b *builder, addresses *symbolmap.Addresses) error {
	w := &recordingWriter{
		builder: b, env: env, addresses: addresses,
		byBinary: map[*symbolmap.Binary]*module{}, images: map[plugins.Binary]*image{}, places: map[symbolmap.Address]*profile.Location{},
	}
	defer func() {
		for _, m := range w.images {
			m.close()
		}
	}()
	var hits, branches uint64
	for binary := range addresses.Binaries() {
		h, r, j := binary.Totals()
		m := &module{Binary: binary, weight: symbolmap.Add(h, r)}
		w.modules, w.byBinary[binary] = append(w.modules, m), m
		hits, branches = hits|h, branches|r|j
	}
	slices.SortStableFunc(w.modules, func(x, y *module) int { return cmp.Compare(y.weight, x.weight) })
	switch {
	case hits|branches == 0:
		return errors.New("the recording holds no samples in any binary; record a longer run, or sample more often with perf record -F or -c")
	case b.forGo && branches == 0 && addresses.NumStacks() == 0:
		return errNoEdges
	}
	if err := w.open(ctx); err != nil {
		return err
	}
	if err := w.load(ctx); err != nil {
		return err
	}
	if branches > 0 {
		w.addBranches(hits == 0 && !b.forGo)
	}
	if branches > 0 && b.forGo {
		env.Notef("the weights of calls are their counts in the branch stacks")
		return nil
	}
	return w.addStacks(ctx)
}

func (w *recordingWriter) open(ctx context.Context) error {
	for _, m := range w.modules {
		if err := w.find(ctx, m); err != nil {
			return err
		}
	}
	if err := w.checkGiven(); err != nil {
		return err
	}
	if w.forGo {
		return w.keepGo()
	}
	var total uint64
	for _, m := range w.modules {
		total = symbolmap.Add(total, m.weight)
	}
	for _, m := range w.modules {
		switch id := m.ID(); {
		case m.image != nil || m.weight == 0:
		case id.Path == "" && id.BuildID == "":
			return fmt.Errorf("the recording does not name its binary: %w", m.missing)
		case m == w.heaviestFile():
			w.env.Warnf("not-symbolized", 1, "%s of the recording keeps bare addresses: %v", textio.Percent(m.weight, total), m.missing)
		}
	}
	// pprof takes the first mapping for the program.
	if i := slices.IndexFunc(w.modules, func(m *module) bool { return m.image != nil && m.image.file.Program }); i >= 0 {
		w.mappingOf(w.modules[i])
	}
	return nil
}

func (w *recordingWriter) find(ctx context.Context, m *module) error {
	found, err := w.env.FindBinary(ctx, plugins.BinaryQuery{BuildID: m.ID().BuildID, Path: m.ID().Path, NeedsCode: true})
	if errors.Is(err, plugins.ErrNoBinary) {
		m.missing = err
		return nil
	}
	if err != nil {
		return err
	}
	if w.images[found] == nil {
		opened, err := openImage(found)
		if err != nil && found.InPlace {
			m.missing = err
			return nil
		}
		if err != nil {
			return err
		}
		w.images[found] = opened
	}
	m.image = w.images[found]
	symbols := m.image.file
	if m.image.program != nil {
		symbols = m.image.program.SymbolFile()
	}
	if m.addresser, err = m.image.file.Addresser(m.ID().Origin, symbols); err != nil {
		return fmt.Errorf("%s: %w", found.Path, err)
	}
	if id := m.ID(); id.BuildID == "" && id.Path != "" && m.weight > 0 {
		w.env.Notef("the recording has no build id for %s, so %s is paired with it by name", id.Path, found.Path)
	}
	return nil
}

// checkGiven fails if the user gave binaries and the recording is of none of them.
func (w *recordingWriter) checkGiven() error {
	var unused []string
	for _, path := range w.env.Binaries {
		f, err := objfile.Open(path)
		if err != nil {
			return err
		}
		used := false
		for found, m := range w.images {
			used = used || found.Path == path || found.DebugPath == path || f.BuildID != "" && f.BuildID == m.file.BuildID
		}
		if f.Close(); !used {
			unused = append(unused, path)
		}
	}
	if len(unused) > 0 && len(w.images) == 0 {
		return fmt.Errorf("no sample is in %s: %w", textio.Some(unused), w.firstMissing())
	}
	w.env.Warnf("unused-binary", uint64(len(unused)), "no sample is in %s; check that it is the build that ran", textio.Some(unused))
	return nil
}

// heaviestFile returns the heaviest module that is not the kernel or generated code, or nil.
func (w *recordingWriter) heaviestFile() *module {
	if i := slices.IndexFunc(w.modules, func(m *module) bool { return !isSpecial(m.ID().Path) }); i >= 0 {
		return w.modules[i]
	}
	return nil
}

// firstMissing says why the heaviest file that is not at hand is not.
func (w *recordingWriter) firstMissing() error {
	for _, m := range w.modules {
		if m.missing != nil && !isSpecial(m.ID().Path) {
			return m.missing
		}
	}
	return w.modules[0].missing
}

// keepGo leaves out other programs and libraries, whose calls would make the Go program's look colder.
func (w *recordingWriter) keepGo() error {
	isGo := func(m *module) bool { return m.image != nil && pclntab.IsGo(m.image.file) }
	if !slices.ContainsFunc(w.modules, isGo) {
		if missing := w.firstMissing(); missing != nil && len(w.env.Binaries) == 0 {
			return fmt.Errorf("the recording has no Go program that is at hand: %w", missing)
		}
		w.env.Warnf("not-go", 1, "the recording is of no Go program, so go build has no use for its calls; check --binary, and %v",
			plugins.Remedy{Setting: "for", Text: "check --for"})
		return nil
	}
	for _, m := range w.modules {
		switch {
		case !isGo(m):
			m.image = nil
		case m.image.goTable == nil && (m.image.program == nil || !m.image.program.Debug.HasDWARF()):
			return fmt.Errorf("%s has neither DWARF nor the line table of Go 1.20 or later, so its start lines are unknown; build it with a newer Go", m.image.file.Path)
		}
	}
	return nil
}

// load reads the debug information of all code that the recording touches.
func (w *recordingWriter) load(ctx context.Context) error {
	want := func(m *module, offset uint64) {
		if address, found := m.addressOf(offset); found {
			m.image.want(address)
		}
	}
	for _, m := range w.modules {
		for offset := range m.Hits() {
			want(m, offset)
		}
		for r := range m.Ranges() {
			want(m, r.First)
		}
		for branch := range m.Branches() {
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
	loaded := map[*image]bool{nil: true}
	for _, m := range w.modules {
		if !loaded[m.image] {
			loaded[m.image] = true
			if err := m.image.load(ctx, w.env); err != nil {
				return err
			}
		}
	}
	return nil
}

// mappingOf lays the binaries out side by side. A program that is linked to fixed addresses keeps them.
func (w *recordingWriter) mappingOf(m *module) *profile.Mapping {
	const (
		spacing     = 1 << 40
		page        = 1 << 12
		lowestFixed = 1 << 16
		kernelStart = 0xffffffff81000000
	)
	if m.mapping != nil {
		return m.mapping
	}
	id, number := m.ID(), uint64(len(w.profile.Mapping)+1)
	m.mapping = &profile.Mapping{ID: number, File: id.Path, BuildID: id.BuildID, Start: number * spacing}
	w.profile.Mapping = append(w.profile.Mapping, m.mapping)
	switch id.Origin {
	case symbolmap.KernelText:
		m.mapping.File, m.mapping.Start = kernelPath+"_text", kernelStart
	case symbolmap.KernelStext:
		m.mapping.File, m.mapping.Start = kernelPath+"_stext", kernelStart
	case symbolmap.AddressZero:
		m.mapping.Start = 0
		if m.image != nil {
			m.mapping.Start = number * spacing
		}
	}
	if m.image != nil {
		f := m.image.file
		m.mapping.File, m.mapping.BuildID = cmp.Or(m.mapping.File, f.Path), cmp.Or(f.BuildID, id.BuildID)
		if m.image.goTable != nil || m.image.program.Debug.HasDWARF() {
			m.mapping.HasFilenames, m.mapping.HasLineNumbers, m.mapping.HasInlineFrames = true, true, true
		}
		m.mapping.HasFunctions = true
		if i := slices.IndexFunc(f.Segments, func(s objfile.Segment) bool { return s.Executable }); i >= 0 && !m.isKernel() {
			if s := f.Segments[i]; s.Address >= s.Offset+lowestFixed {
				m.mapping.Start = s.Address - s.Offset
			}
		}
	}
	m.mapping.Limit = m.mapping.Start + page
	return m.mapping
}

// locationIn returns a location with the given frames at a recorded offset.
func (w *recordingWriter) locationIn(m *module, offset uint64, frames ...frame) *profile.Location {
	const pageMask = 1<<12 - 1
	mapping := w.mappingOf(m)
	if address, found := m.addressOf(offset); found && !m.isKernel() {
		for _, s := range m.image.file.Segments {
			if s.Executable && address-s.Address < s.Size {
				offset = address - s.Address + s.Offset
			}
		}
	}
	address := mapping.Start + offset
	mapping.Limit = max(mapping.Limit, address|pageMask+1)
	return w.location(mapping, address, frames...)
}
