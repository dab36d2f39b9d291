package stage

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/mix"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Shard is a run that has read some inputs and decided nothing: kinds that do not mix are still side by side,
// and so are rival versions of a function. Its file is a zip archive of a ledger, and of a symbolmap for each kind.
type Shard struct {
	Ledger
	Pool mix.Pool[*Portion]
}

// Ledger is what is known of a shard's inputs, whichever of them stay.
type Ledger struct {
	// Covers has the index of every input, read or left out.
	Covers []int
	// Skipped has the name of each that is left out, and the reason.
	Skipped  [][2]string
	Messages []plugins.Message
}

// Portion is an input that was read. The first of its format in a group may hold the sums of all.
type Portion struct {
	Format string
	Parts  symbolmap.Parts
	// Messages count only if the input stays.
	Messages []plugins.Message
	Share    weight.Share
	Faded    int
}

type ledgerFile struct {
	Ledger Ledger
	Groups [][]mix.Member[*Portion]
}

const ledgerName = "ledger"

func mapName(group int) string { return strconv.Itoa(group) + ".symbolmap" }

// Check makes sure that the shard has each of the inputs once, and no other.
func (s *Shard) Check(indexes []int) error {
	if !slices.Equal(slices.Sorted(slices.Values(s.Covers)), slices.Sorted(slices.Values(indexes))) {
		return fmt.Errorf("the shards cover %d inputs, which are not the %d of the job, each once; run the job again with a work directory of its own", len(s.Covers), len(indexes))
	}
	return nil
}

// Save writes the shard with the plugin of the format symbolmap. Its size does not grow with the messages of its inputs.
func (s *Shard) Save(ctx context.Context, codec *plugins.Plugin, path string) error {
	ledger := ledgerFile{Ledger: s.Ledger}
	ledger.Ledger.Messages = condense(s.Messages)
	for _, g := range s.Pool.Groups {
		if err := g.Map.Validate(); err != nil {
			return fmt.Errorf("a reader gives an invalid profile: %w", err)
		}
		g.Map.SettleWith(symbolmap.Choice{KeepAll: true})
		gather(g.Members)
		ledger.Groups = append(ledger.Groups, g.Members)
	}
	err := fileio.Write(path, func(w io.Writer) error {
		archive := zip.NewWriter(w)
		entry, err := archive.Create(ledgerName)
		if err == nil {
			err = gob.NewEncoder(entry).Encode(ledger)
		}
		for i, g := range s.Pool.Groups {
			if err == nil {
				entry, err = archive.CreateHeader(&zip.FileHeader{Name: mapName(i), Method: zip.Store})
			}
			if err == nil {
				err = codec.Write(ctx, &plugins.Env{}, g.Map, entry)
			}
		}
		return cmp.Or(err, archive.Close())
	})
	if err != nil {
		return fmt.Errorf("cannot write the shard %s: %w", path, err)
	}
	return nil
}

// gather leaves all that adds up with the first member of each format.
func gather(members []mix.Member[*Portion]) {
	firsts := map[string]*Portion{}
	for _, m := range members {
		p := m.Data
		first := firsts[p.Format]
		if first == nil {
			firsts[p.Format] = p
			continue
		}
		first.Messages, first.Share, first.Faded = append(first.Messages, p.Messages...), first.Share.Add(p.Share), first.Faded+p.Faded
		*p = Portion{Format: p.Format, Parts: p.Parts}
	}
	for _, first := range firsts {
		first.Messages = condense(first.Messages)
	}
}

// Load returns the merge of some shards.
func Load(ctx context.Context, codec *plugins.Plugin, threads int, paths []string) (*Shard, error) {
	var (
		all  Shard
		lock sync.Mutex
	)
	err := parallel.For(ctx, threads, len(paths), func(_, i int) error {
		s, err := load(ctx, codec, paths[i])
		if err != nil {
			return fmt.Errorf("cannot read the shard %s: %w; all machines must reach the work directory, and nothing else may change it", paths[i], fileio.Cause(err))
		}
		lock.Lock()
		defer lock.Unlock()
		all.Covers, all.Skipped, all.Messages = append(all.Covers, s.Covers...), append(all.Skipped, s.Skipped...), append(all.Messages, s.Messages...)
		for _, g := range s.Pool.Groups {
			all.Pool.Add(g.Map, g.Members...)
		}
		return nil
	})
	return &all, err
}

func load(ctx context.Context, codec *plugins.Plugin, path string) (*Shard, error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	entry, err := archive.Open(ledgerName)
	if err != nil {
		return nil, err
	}
	defer entry.Close()
	var ledger ledgerFile
	if err := gob.NewDecoder(entry).Decode(&ledger); err != nil {
		return nil, err
	}
	// The checksum is compared at the end.
	if _, err := io.Copy(io.Discard, entry); err != nil {
		return nil, err
	}
	s := &Shard{Ledger: ledger.Ledger}
	for i, members := range ledger.Groups {
		input := plugins.Input{Name: mapName(i), Weight: 1, Open: func() (io.ReadCloser, error) { return archive.Open(mapName(i)) }}
		m, err := codec.Read(ctx, &plugins.Env{}, []plugins.Input{input})
		if err != nil {
			return nil, err
		}
		s.Pool.Groups = append(s.Pool.Groups, &mix.Group[*Portion]{Map: m, Members: members})
	}
	return s, nil
}

// condense adds up the messages that a summary would.
func condense(messages []plugins.Message) (condensed []plugins.Message) {
	var warnings harness.Warnings
	places := map[plugins.Message]int{}
	for _, m := range messages {
		key := m
		switch {
		case m.Kind == plugins.WarningMessage:
			warnings.Add(m)
			continue
		case m.Kind == plugins.DetailMessage:
			condensed = append(condensed, m)
			continue
		case m.Kind == plugins.TallyMessage:
			key.Count = 0
		case harness.IsCountedNote(m):
			key.Count, key.Text = 0, ""
		}
		if at, known := places[key]; !known {
			places[key], condensed = len(condensed), append(condensed, m)
		} else if key != m {
			condensed[at].Count = symbolmap.Add(condensed[at].Count, m.Count)
		}
	}
	return append(condensed, warnings.List()...)
}
