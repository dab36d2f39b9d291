package check

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/profconv/profconv/internal/binary/locate"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/outline"
	"github.com/profconv/profconv/internal/llvm/correlate"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// contents is what some binaries hold of the functions of an instrumented profile, by GUID.
type contents struct {
	wanted, named map[uint64]bool
	hashes        map[uint64][]uint64
	// stages holds true if IR functions are counted after inlining, and false if before. A build does one of the two.
	stages map[bool]bool

	// These say whether any of the binaries has such a source.
	hasNames, hasLines, hasRecords bool
}

// readBinary adds a file and its debug file.
func (c *contents) readBinary(ctx context.Context, env *plugins.Env, path string) error {
	found, err := locate.WithDebugFile(ctx, env, path)
	if err != nil {
		return err
	}
	build, err := outline.Read(ctx, env, []plugins.Binary{found}, outline.Options{})
	if err != nil {
		return err
	}
	c.hasNames, c.hasLines = c.hasNames || len(build.Functions) > 0, c.hasLines || build.Described
	for guid := range c.wanted {
		c.named[guid] = c.named[guid] || build.Find(symbolmap.NameOfGUID(guid)) != nil
	}
	for _, path := range slices.Compact([]string{found.DebugPath, path}) {
		if err := c.readFile(ctx, env, path); err != nil {
			return err
		}
	}
	return nil
}

func (c *contents) readFile(ctx context.Context, env *plugins.Env, path string) error {
	file, err := objfile.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	c.readDescribedCounters(ctx, env, file)
	if err := c.readRecords(file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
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
