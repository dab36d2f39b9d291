// Package mapfile is the symbolmap format: the chunks of the plugin protocol in compressed, checksummed blocks.
// docs/symbolmap-format.md describes it. Files are kept for ever, so nothing here may change within a version.
package mapfile

import (
	"bytes"
	"hash/crc32"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const (
	magic         = "\x89SYMMAP\n"
	latestVersion = 2
)

// Plugin returns the reader and the writer.
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name: "symbolmap",
		Doc:  "profconv's own: every kind of profile and recording, without loss",
		Options: []plugins.Option{{
			Name: "version", Kind: plugins.Integer, Default: "2", Choices: []string{"1", "2"},
			Doc: "the version to write; every release reads 1, which holds no heap profile and one version of each function",
		}},
		Detect:        func(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) },
		Read:          plugins.ReadEach(read),
		Write:         write,
		Holds:         symbolmap.AllParts(),
		KeepsVersions: true,
		Extensions:    []string{".symbolmap"},
	}
}

// checksum is the CRC-32 of all the bytes so far that are no checksum themselves,
// so it also finds a block that is lost, repeated or moved.
type checksum uint32

func (c *checksum) add(data []byte) { *c = checksum(crc32.Update(uint32(*c), crc32.IEEETable, data)) }

// What a file may grow to in memory is bounded by its size. The writer keeps to the same
// bounds by leaving a block uncompressed, so no file that it makes is refused.
const (
	freePlain, plainRatio     = 4 << 20, 64
	freeSpelled, spelledRatio = 256 << 20, 4096
)

// growth is the size of the blocks so far: in the file, inflated, and with each use of a name spelled out.
type growth struct {
	stored, plain, spelled uint64
	nameSizes              []uint64
}

// fits reports whether the bounds still hold with one more block.
func (g *growth) fits(stored, plain uint64) bool {
	stored += g.stored
	return g.plain+plain <= freePlain+plainRatio*stored && g.spelled <= freeSpelled+spelledRatio*stored
}

func (g *growth) addBlock(stored, plain uint64) { g.stored, g.plain = g.stored+stored, g.plain+plain }

func (g *growth) addNames(chunk *pluginpb.Chunk) {
	for _, name := range chunk.Names {
		g.nameSizes = append(g.nameSizes, uint64(len(name)))
	}
	use := func(indexes ...uint32) {
		for _, index := range indexes {
			if uint64(index) < uint64(len(g.nameSizes)) {
				g.spelled = symbolmap.Add(g.spelled, g.nameSizes[index])
			}
		}
	}
	symbols := chunk.GetSymbols()
	for _, indexes := range [][]uint32{
		symbols.GetName(), symbols.GetCallers().GetName(), symbols.GetTargets().GetName(),
		chunk.Listed, chunk.CallTargetNames, chunk.MemOpSizeNames, chunk.VtableNames, chunk.GetHeap().GetNames(),
	} {
		use(indexes...)
	}
	for _, f := range chunk.Functions {
		use(f.Name)
	}
}
