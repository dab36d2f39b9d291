// Package memprofyaml reads and writes heap profiles as llvm-profdata show --memory prints them. MemProfYAML.h defines the keys.
package memprofyaml

import (
	"context"
	"io"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/llvm/memprof"
	"github.com/profconv/profconv/internal/recorded/frames"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const (
	recordsKey = "HeapProfileRecords"
	dataKey    = "DataAccessProfiles"
	// rawKey starts what llvm-profdata prints for a raw profile.
	rawKey = "MemprofProfile"
)

// Plugin returns the format memprof-yaml.
func Plugin() plugins.Plugin {
	return plugins.Plugin{
		Name: "memprof-yaml",
		Doc:  "a heap profile as text, which llvm-profdata show --memory prints and llvm-profdata merge reads",
		Options: append([]plugins.Option{
			{Name: "names", Doc: "write the names of functions where they are known, instead of their GUIDs"},
		}, memprof.ThresholdOptions()...),
		Detect:     detect,
		Read:       readAll,
		Write:      write,
		Holds:      symbolmap.HeapPart,
		Extensions: []string{".yaml", ".yml"},
	}
}

func detect(head []byte) bool {
	return slices.ContainsFunc(textio.FirstLines(head, 5), func(line string) bool {
		key, _, found := strings.Cut(line, ":")
		return found && slices.ContainsFunc([]string{recordsKey, dataKey, rawKey}, func(known string) bool {
			return strings.EqualFold(strings.Trim(key, "-{ \t\"'"), known)
		})
	})
}

func readAll(ctx context.Context, env *plugins.Env, inputs []plugins.Input) (*symbolmap.Map, error) {
	m, err := plugins.ReadEach(read)(ctx, env, inputs)
	if err != nil {
		return nil, err
	}
	return m, frames.NameHeap(ctx, env, &m.Heap)
}

func write(_ context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	spell := memprof.Hex
	if env.Options.Flag("names") {
		spell = func(guid uint64) string {
			// A name must read back as its GUID.
			name := m.Heap.Name(guid)
			if read, err := guidOf(name, symbolmap.GUID); err != nil || read != guid || textio.YAMLScalar(name) != name || strings.ContainsAny(name, ", ") {
				return memprof.Hex(guid)
			}
			return name
		}
	}
	memprof.NoteHistograms(env, &m.Heap)
	records := memprof.RecordsOf(&m.Heap, memprof.Fit(env, &m.Heap).Get)
	return records.WriteYAML(w, records.Summarize(memprof.ThresholdsOf(env.Options)), spell)
}
