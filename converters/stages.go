package converters

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/mix"
	"github.com/profconv/profconv/internal/stage"
	"github.com/profconv/profconv/plugins"
)

// This file has the ends at which a run is cut into the tasks of a fleet: see package stage.

func (r *run) isStage(stages ...stage.Stage) bool {
	return r.task != nil && slices.Contains(stages, r.task.Stage)
}

// nameOfFile returns what messages call one of r.files.
func (r *run) nameOfFile(index int) string {
	if r.task != nil {
		return r.task.Inputs[index].Name
	}
	return r.files[index].Path
}

// takeInputs is expandInputs for a task. Only the plan looks into directories, so that all tasks have one list.
func (r *run) takeInputs() error {
	for i, input := range r.Inputs {
		given := r.task.Inputs[i]
		info, err := os.Stat(input.Path)
		switch isDirectory := err == nil && info.IsDir(); {
		case !r.isStage(stage.Plan):
			if given.Copy != "" && isDirectory {
				files := r.filesOfOneInput(input.Path)
				if len(files) == 0 {
					return fmt.Errorf("%s and the numbered objects beside it are not one recording; name each as an input", given.Name)
				}
				input.Path = files[0]
			}
			r.files = append(r.files, input)
		case strings.HasPrefix(given.Name, stage.Scheme):
			if !given.Listed || !r.outputs.passesOver(input.Path, info) {
				r.files, r.task.Answer.Inputs = append(r.files, input), append(r.task.Answer.Inputs, given)
			}
		case input.Path == "-" || err == nil && !isDirectory && !info.Mode().IsRegular():
			return plugins.Usagef("the input %s is a stream, which no other machine can read; save it to a file first", given.Name)
		default:
			before := len(r.files)
			if !isDirectory {
				r.files = append(r.files, input)
			} else if err := r.expandDirectory(input); err != nil {
				return err
			}
			for _, file := range r.files[before:] {
				planned := stage.Input{Name: file.Path, Weight: file.Weight, Divisor: file.Divisor, Size: -1}
				if info, err := os.Stat(file.Path); err == nil {
					planned.Size = info.Size()
				}
				r.task.Answer.Inputs = append(r.task.Answer.Inputs, planned)
			}
		}
	}
	return nil
}

// endPlan tells the other tasks what only the driver's machine knows.
func (r *run) endPlan(ctx context.Context) error {
	common := r.task.Common
	common.Compiler = r.compiler
	common.Directories = slices.DeleteFunc(slices.Clone(r.DebugDirectories), isMissing)
	r.task.Answer.Common = &common
	return r.saveShard(ctx, &pool{})
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return err != nil
}

// blameWorker keeps an input from counting as damaged when only this machine lacks the directory with its binary.
func (r *run) blameWorker(query plugins.BinaryQuery, err error) error {
	if !r.isStage(stage.Map) || query.Path != "" || !errors.Is(err, plugins.ErrNoBinary) {
		return err
	}
	if i := slices.IndexFunc(r.task.Directories, isMissing); i >= 0 {
		return plugins.Usagef("a worker lacks the debug directory %s; mount it there, or use --binary or --debuginfod", filepath.Clean(r.task.Directories[i]))
	}
	return err
}

func (r *run) mapInputs(ctx context.Context) error {
	sources, err := r.identifyInputs(ctx)
	if err != nil {
		return err
	}
	skipDamaged := r.SkipDamaged
	if r.task.Event != "" {
		sources, skipDamaged = withEvent(sources, r.task.Event), false
	}
	var all pool
	if err := r.readSources(ctx, sources, skipDamaged, &all); err != nil {
		return err
	}
	return r.saveShard(ctx, &all)
}

func (r *run) shardCodec() *plugins.Plugin {
	return r.catalog.atHand(func(p *plugins.Plugin) bool { return p.Name == "symbolmap" })
}

func (r *run) saveShard(ctx context.Context, all *pool) error {
	namer := r.task.Namer()
	named := func(messages []plugins.Message) []plugins.Message {
		for i := range messages {
			m := &messages[i]
			m.Text, m.Cause = namer.Replace(m.Text), namer.Replace(m.Cause)
		}
		return messages
	}
	shard := stage.Shard{Ledger: stage.Ledger{Covers: r.task.Indexes, Messages: named(r.log.messages())}}
	for _, skip := range r.log.Skipped {
		shard.Skipped = append(shard.Skipped, [2]string{skip.Input, namer.Replace(skip.Reason)})
	}
	for _, g := range all.Groups {
		saved := &mix.Group[*stage.Portion]{Map: g.Map}
		for _, m := range g.Members {
			p := m.Data
			saved.Members = append(saved.Members, mix.Member[*stage.Portion]{Index: r.task.Indexes[m.Index], Data: &stage.Portion{
				Format: p.reader.Name, Parts: p.parts, Messages: named(p.messages), Share: p.share, Faded: p.faded,
			}})
		}
		shard.Pool.Groups = append(shard.Pool.Groups, saved)
	}
	return shard.Save(ctx, r.shardCodec(), r.task.Shard)
}

// loadShards stands in for reading the inputs with these indexes.
func (r *run) loadShards(ctx context.Context, paths []string, indexes []int, into *pool) (sources []source, err error) {
	shard, err := stage.Load(ctx, r.shardCodec(), r.env(nil, "").Threads(), paths)
	if err == nil {
		err = shard.Check(indexes)
	}
	if err != nil {
		return nil, err
	}
	for _, message := range shard.Messages {
		r.log.record("", message)
	}
	for _, skip := range shard.Skipped {
		r.log.Skipped = append(r.log.Skipped, Skip{skip[0], skip[1]})
	}
	readers := map[string]*choice{}
	if r.reader != nil {
		readers[r.reader.Name] = r.reader
	}
	for _, g := range shard.Pool.Groups {
		var members []member
		for _, m := range g.Members {
			p, name := m.Data, r.nameOfFile(m.Index)
			if readers[p.Format] == nil {
				if readers[p.Format], err = r.choose(p.Format, reading); err != nil {
					return nil, fmt.Errorf("%s was read by a plugin that only the workers have; give it with --plugin", name)
				}
			}
			s := source{input: plugins.Input{Name: name}, reader: readers[p.Format], index: m.Index}
			sources = append(sources, s)
			members = append(members, member{Name: name, Index: m.Index, Data: &portion{s, p.Parts, p.Messages, p.Share, p.Faded}})
		}
		into.Groups = append(into.Groups, &group{Map: g.Map, Members: members})
	}
	return sources, nil
}

// loadAgain is a second reading, if the driver has made it. The first result says whether it went well.
func (r *run) loadAgain(ctx context.Context, sources []source, event string, into *pool) (bool, error) {
	var indexes []int
	for _, s := range sources {
		indexes = append(indexes, s.index)
	}
	slices.Sort(indexes)
	paths, made := r.task.Again[event]
	if !made {
		return false, &stage.Rereading{Event: event, Indexes: indexes}
	}
	if len(paths) == 0 {
		return false, nil
	}
	_, err := r.loadShards(ctx, paths, indexes, into)
	return err == nil, err
}
