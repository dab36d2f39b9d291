package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// The peers.
const (
	profgen  = "llvm-profgen-22"
	profdata = "llvm-profdata-22"
)

type settings struct {
	corpus, work         string
	profconv, realBinary string
	realDebugFile        string
	repeats              int
	traceMegabytes       int
	scale                float64
}

// lab is what all benchmarks share. Its paths are absolute, and commands run in the corpus.
type lab struct {
	settings
	ctx    context.Context
	root   string
	report report
}

// command is a program and its arguments.
type command []string

func newLab(ctx context.Context, s settings) (*lab, error) {
	root, err := exec.CommandContext(ctx, "go", "list", "-f", "{{.Module.Dir}}", "github.com/profconv/profconv/bench").Output()
	if err != nil {
		return nil, errors.New("cannot find the sources; run it inside the checkout")
	}
	l := &lab{settings: s, ctx: ctx, root: strings.TrimSpace(string(root))}
	if err := l.settlePaths(); err != nil {
		return nil, err
	}
	if l.profconv == "" {
		l.profconv = l.inWork("profconv")
		_, err = l.output(command{"env", "CGO_ENABLED=0", "go", "-C", l.root, "build", "-o", l.profconv, "./cmd/profconv"})
	}
	return l, err
}

func (s *settings) settlePaths() error {
	if s.corpus == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("%w; give -corpus", err)
		}
		s.corpus = filepath.Join(cache, "profconv-corpus")
	}
	for _, path := range []*string{&s.corpus, &s.work, &s.profconv, &s.realBinary, &s.realDebugFile} {
		if *path != "" {
			var err error
			if *path, err = filepath.Abs(*path); err != nil {
				return err
			}
		}
	}
	s.work = cmp.Or(s.work, s.corpus+".work")
	return errors.Join(os.MkdirAll(s.corpus, 0o777), os.MkdirAll(s.work, 0o777))
}

func (l *lab) inCorpus(name string) string { return filepath.Join(l.corpus, name) }
func (l *lab) inWork(name string) string   { return filepath.Join(l.work, name) }

func (l *lab) script(elements ...string) string {
	return filepath.Join(append([]string{l.root, "bench"}, elements...)...)
}

func (l *lab) repeatsOr(usual int) int { return cmp.Or(max(l.repeats, 0), usual) }

// stream runs a command. Its standard error is shown only if it fails.
func (l *lab) stream(c command, stdout io.Writer) (*os.ProcessState, error) {
	var stderr bytes.Buffer
	process := exec.CommandContext(l.ctx, c[0], c[1:]...)
	process.Dir, process.Stdout, process.Stderr = l.corpus, stdout, &stderr
	// perf and LLVM would otherwise ask servers, and the times would be those of the network.
	process.Env = append(os.Environ(), "DEBUGINFOD_URLS=")
	if err := process.Run(); err != nil {
		const shown = 2000
		return nil, fmt.Errorf("%s: %w\n%s", strings.Join(c, " "), err, bytes.TrimSpace(stderr.Bytes()[max(stderr.Len()-shown, 0):]))
	}
	return process.ProcessState, nil
}

func (l *lab) output(c command) (string, error) {
	var stdout strings.Builder
	_, err := l.stream(c, &stdout)
	return stdout.String(), err
}

func (l *lab) do(c command) error {
	_, err := l.stream(c, os.Stderr)
	return err
}

func (l *lab) makeCorpus(workloads ...string) error {
	if len(workloads) == 0 {
		return nil
	}
	return l.do(append(command{l.script("workloads", "make-corpus"), l.corpus}, workloads...))
}

// derive returns a file or folder in the work folder. If it is not there yet, produce makes it at the path that it is given.
// What profconv writes is never kept so, as the next run may measure another build.
func (l *lab) derive(name string, produce func(path string) error) (string, error) {
	path := l.inWork(name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	partial := path + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := produce(partial); err != nil {
		return "", err
	}
	return path, os.Rename(partial, path)
}

// deriveFrom is derive for a command that takes -o.
func (l *lab) deriveFrom(name string, c command) (string, error) {
	return l.derive(name, func(path string) error { return l.do(c.to(path)) })
}

// to adds the output, as profconv and the peers all take it.
func (c command) to(path string) command { return c.with("-o", path) }

func (c command) with(args ...string) command { return append(c[:len(c):len(c)], args...) }

func (l *lab) convert(args ...string) command {
	return command{l.profconv, "convert", "-q"}.with(args...)
}
