package converters

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

// expandInputs replaces directories by the files in them, at any depth. The run's own outputs are no inputs because they lie there.
func (r *run) expandInputs() error {
	if r.task != nil {
		return r.takeInputs()
	}
	usesStdin := false
	for _, input := range r.Inputs {
		if input.Path == "-" && usesStdin {
			return plugins.Usagef("standard input can be read only once")
		}
		usesStdin = usesStdin || input.Path == "-"
		if info, err := os.Stat(input.Path); input.Path == "-" || err != nil || !info.IsDir() {
			r.files = append(r.files, input)
		} else if err := r.expandDirectory(input); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) expandDirectory(input Input) error {
	before := len(r.files)
	add := func(path string) { r.files = append(r.files, Input{path, input.Weight, input.Divisor}) }
	// The separator makes the walk follow a link to a directory.
	err := filepath.WalkDir(input.Path+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", path, fileio.Cause(err))
		}
		if entry.IsDir() {
			files := r.filesOfOneInput(path)
			if len(files) == 0 {
				return nil
			}
			add(files[0])
			return fs.SkipDir
		}
		if info, err := os.Stat(path); !r.outputs.passesOver(path, info) && (err != nil || info.Mode().IsRegular()) {
			add(path)
		}
		return nil
	})
	if err == nil && len(r.files) == before {
		r.env(nil, "").Warnf("empty-input", 1, "the directory %s holds no files", input.Path)
	}
	return err
}

// filesOfOneInput returns the files of a directory that a reader takes whole.
func (r *run) filesOfOneInput(directory string) (files []string) {
	r.catalog.atHand(func(p *plugins.Plugin) bool {
		if p.DetectDirectory != nil {
			files = p.DetectDirectory(directory)
		}
		return len(files) > 0
	})
	return files
}

// source is an input with all that is known before it is read.
type source struct {
	input  plugins.Input
	reader *choice
	factor weight.Factor
	// index is its place among the inputs.
	index int
	// once says that it cannot be read again.
	once bool
}

// identifyInputs finds the format of each input, and leaves out those that have none.
func (r *run) identifyInputs(ctx context.Context) ([]source, error) {
	env := r.env(nil, "")
	all, readers := make([]source, len(r.files)), make([]*plugins.Plugin, len(r.files))
	buffers := make([][]byte, env.Threads())
	err := parallel.For(ctx, env.Threads(), len(r.files), func(worker, i int) error {
		if buffers[worker] == nil {
			buffers[worker] = make([]byte, plugins.HeadSize)
		}
		file := r.files[i]
		input, head, err := r.peek(ctx, file, buffers[worker])
		if file.Path != "-" {
			input.Name = r.nameOfFile(i)
		}
		if err == nil && len(head) == 0 {
			r.log.skipEmpty(input.Name)
			return nil
		}
		if err == nil {
			factor := weight.Factor{Numerator: max(file.Weight, 1), Denominator: max(file.Divisor, 1)}
			all[i] = source{input: input, factor: factor, index: i, once: input.Path == "" && !isRegular(file.Path)}
			readers[i], err = r.detect(head)
		}
		if err != nil {
			return env.Damaged(input, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	configured := map[*plugins.Plugin]*choice{}
	for i, p := range readers {
		if p == nil {
			continue
		}
		if all[i].reader = cmp.Or(r.reader, configured[p]); all[i].reader == nil {
			if all[i].reader, err = r.configure(p, p.Name, reading); err != nil {
				return nil, err
			}
			configured[p] = all[i].reader
		}
	}
	return slices.DeleteFunc(all, func(s source) bool { return s.reader == nil }), nil
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && err == nil && info.Mode().IsRegular()
}

func detects(head []byte) func(*plugins.Plugin) bool {
	return func(p *plugins.Plugin) bool { return p.Read != nil && p.Detect != nil && p.Detect(head) }
}

func (r *run) detect(head []byte) (*plugins.Plugin, error) {
	if r.reader != nil {
		return r.reader.Plugin, nil
	}
	if p := r.catalog.find(detects(head)); p != nil {
		return p, nil
	}
	if bytes.HasPrefix(head, []byte("\x7fELF")) {
		return nil, fmt.Errorf("it is a binary, not a profile; %w", plugins.Remedy{Setting: "binary", Text: "give it with --binary"})
	}
	return nil, fmt.Errorf("it is in no known format: it starts with %s; if it is a profile, name its format with --from (%s)",
		textio.Excerpt(head[:min(len(head), 16)]), r.catalog.names(reading.able))
}
