package check

import (
	"context"
	"debug/gosym"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/probe"
	"github.com/profconv/profconv/internal/llvm/correlate"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// contents is what some binaries hold of the functions of a profile, by GUID.
type contents struct {
	// spellings returns the names under which the profile may hold a function of a binary.
	spellings func(name string) []string
	wanted    map[uint64]bool

	named map[uint64]bool
	// lines has the line offsets with code, in any copy.
	lines map[uint64]map[uint16]bool
	// checksums are those of pseudo probes, and hashes those of instrumentation.
	checksums, hashes map[uint64][]uint64
	// stages holds true if IR functions are counted after inlining, and false if before. A build does one of the two.
	stages map[bool]bool

	// These say whether any of the binaries has such a source.
	hasNames, hasLines, hasProbes, hasRecords bool
	// hashedUniqueNames says that the profile has the MD5 of a name with a unique suffix, which the compiler will cut.
	hashedUniqueNames bool
}

// readBinary adds a file and its debug file.
func (c *contents) readBinary(ctx context.Context, env *plugins.Env, path string) error {
	file, err := objfile.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	found, err := env.FindBinary(ctx, plugins.BinaryQuery{BuildID: file.BuildID, Path: path})
	if err == nil && !file.HasDWARF() && found.DebugPath != path && !slices.Contains(env.Binaries, found.DebugPath) {
		debug, err := objfile.Open(found.DebugPath)
		if err != nil {
			return err
		}
		defer debug.Close()
		if err := c.readFile(ctx, env, debug, path); err != nil {
			return err
		}
	}
	return c.readFile(ctx, env, file, path)
}

func (c *contents) readFile(ctx context.Context, env *plugins.Env, file *objfile.File, binaryPath string) error {
	if err := c.readProbes(file); err != nil {
		return err
	}
	c.readDescribedCounters(ctx, env, file)
	err := errors.Join(c.readSymbols(file), c.readRecords(file))
	if err == nil && file.HasDWARF() && !file.Relocatable {
		err = c.readDWARF(ctx, env, file, binaryPath)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	return nil
}

// add notes a function of a binary, and returns the GUIDs that the profile has for it.
func (c *contents) add(name string) (guids []uint64) {
	for _, spelling := range c.spellings(name) {
		if guid := symbolmap.GUID(spelling); c.wanted[guid] {
			c.named[guid], guids = true, append(guids, guid)
		}
	}
	return guids
}

func (c *contents) readSymbols(file *objfile.File) error {
	symbols, err := file.Symbols()
	if err != nil {
		return err
	}
	for _, symbol := range symbols {
		if symbol.Function {
			c.hasNames = true
			c.add(symbol.Name)
		}
	}
	if file.Has(".symtab") || !file.Has(".gopclntab") {
		return nil
	}
	data, err := file.Section(".gopclntab").Data()
	if err != nil {
		return err
	}
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, 0))
	if err != nil {
		return err
	}
	for _, function := range table.Funcs {
		c.hasNames = true
		c.add(function.Name)
	}
	return nil
}

func (c *contents) readProbes(file *objfile.File) error {
	if !probe.Present(file) {
		return nil
	}
	descriptors, err := probe.Descriptors(file)
	c.hasProbes, c.hasNames = true, true
	for _, descriptor := range descriptors {
		for _, guid := range c.add(descriptor.Name) {
			c.checksums[guid] = append(c.checksums[guid], descriptor.Checksum)
		}
	}
	return err
}

// readRecords needs no raw version: in all of them a record is aligned to eight bytes and starts with its GUID and hash.
func (c *contents) readRecords(file *objfile.File) error {
	var order binary.ByteOrder = binary.LittleEndian
	if file.BigEndian {
		order = binary.BigEndian
	}
	for _, name := range []string{"__llvm_prf_data", "__llvm_covdata", ".lprfd", ".lcovd"} {
		data, err := file.Section(name).Data()
		if err != nil {
			return err
		}
		for ; len(data) >= 16; data = data[8:] {
			c.hasRecords = true
			if guid := order.Uint64(data); c.wanted[guid] {
				c.addHash(guid, order.Uint64(data[8:]))
			}
		}
	}
	return nil
}

func (c *contents) addHash(guid, hash uint64) {
	c.hashes[guid] = append(c.hashes[guid], hash)
	c.stages[instrprof.AfterInlining(&symbolmap.Function{Hash: hash})] = true
}

// readDescribedCounters serves a build that keeps its records in the debug information.
func (c *contents) readDescribedCounters(ctx context.Context, env *plugins.Env, file *objfile.File) {
	if file.Section("__llvm_prf_cnts") == nil || file.Has("__llvm_prf_data") || !file.HasDWARF() {
		return
	}
	described, _ := correlate.Probes(ctx, env, file.Path) // without them, the verdict says that no hashes were compared
	for _, f := range described {
		c.hasRecords = true
		c.addHash(symbolmap.GUID(f.FunctionName), f.CFGHash)
	}
}

func (c *contents) readDWARF(ctx context.Context, env *plugins.Env, file *objfile.File, binaryPath string) error {
	data, err := dwarf.Open(ctx, file, dwarf.Config{
		Binary: binaryPath, Threads: env.Threads(),
		FindByBuildID: func(id string) (string, error) {
			found, err := env.FindBinary(ctx, plugins.BinaryQuery{BuildID: id})
			return found.DebugPath, err
		},
	})
	if err != nil {
		return err
	}
	defer data.Close()
	isCode := func(r dwarf.Range) bool {
		return slices.ContainsFunc(file.Sections, func(s *objfile.Section) bool { return s.Executable && r.Start-s.Address < s.Size })
	}
	var lock sync.Mutex
	units, readers := data.Units(), make([]dwarf.Reader, env.Threads())
	return parallel.For(ctx, env.Threads(), len(units), func(worker, i int) error {
		readers[worker].IsCode = isCode
		functions, err := readers[worker].Functions(ctx, units[i])
		if missing := (*dwarf.MissingError)(nil); errors.As(err, &missing) {
			env.Warnf("missing-split-dwarf", 1, "%v", missing)
			return nil
		}
		lock.Lock()
		defer lock.Unlock()
		guids := map[*dwarf.Declaration][]uint64{}
		for _, function := range functions {
			c.addLines(function, guids)
		}
		return err
	})
}

func (c *contents) addLines(function *dwarf.Function, guids map[*dwarf.Declaration][]uint64) {
	c.hasNames, c.hasLines = true, true
	for _, scope := range function.Scopes {
		if _, known := guids[scope.Declaration]; !known {
			guids[scope.Declaration] = c.add(scope.Name)
		}
	}
	mark := func(scope int32, at dwarf.Location) {
		in := function.Scopes[scope].Declaration
		for _, guid := range guids[in] {
			if c.lines[guid] == nil {
				c.lines[guid] = map[uint16]bool{}
			}
			c.lines[guid][uint16(at.Line-in.Line)] = true
		}
	}
	for _, scope := range function.Scopes[1:] {
		mark(scope.Caller, scope.Call)
	}
	for _, part := range function.Ranges {
		for _, span := range part.Spans {
			mark(span.Scope, span.Location)
		}
	}
}
