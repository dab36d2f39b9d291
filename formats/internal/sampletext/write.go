package sampletext

import (
	"context"
	"io"
	"strconv"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/compiler"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/sampleorder"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// writer keeps its first error, so that it prints straight down.
type writer struct {
	samples *symbolmap.Samples
	liner   sampleorder.Liner
	text    []byte
	err     error
	// vtables says that the compiler reads their counts.
	vtables bool
}

func write(ctx context.Context, env *plugins.Env, m *symbolmap.Map, out io.Writer) error {
	vtables, flatMarks := compiler.ReadsSampledVTables(env.For), env.Options.Flag("flat-marks")
	var roots []symbolmap.Root
	parallel.Do(func() { roots = sampleorder.Heaviest(&m.Samples) }, func() {
		if !vtables {
			sample.WarnOfVTables(env, &m.Samples)
		}
	})
	const rootsInRun = 64
	err := parallel.Write(ctx, env.Threads(), len(roots), rootsInRun, out, func(text []byte, start, end int) ([]byte, error) {
		w := writer{samples: &m.Samples, vtables: vtables, text: text}
		for _, root := range roots[start:end] {
			w.root(root)
			if _, _, inlined := root.Len(); inlined == 0 && flatMarks {
				w.put(" " + flatWord + "\n")
			}
		}
		return w.text, w.err
	})
	if err != nil {
		return err
	}
	hashed := 0
	for root := range m.Samples.Roots() {
		if symbolmap.IsGUID(root.Name()) {
			hashed++
		}
	}
	sample.WarnOfExtras(env, name, &m.Samples)
	sample.WarnOfHashes(env, name, hashed)
	return nil
}

func (w *writer) put(text string) { w.text = append(w.text, text...) }

func (w *writer) number(before string, n uint64) {
	w.put(before)
	w.text = strconv.AppendUint(w.text, n, 10)
}

func (w *writer) name(function string, as role) {
	if w.err == nil {
		w.err = checkName(function, as)
	}
	w.put(function)
}

func (w *writer) indent(depth int) {
	for range depth {
		w.text = append(w.text, ' ')
	}
}

func (w *writer) position(function string, at symbolmap.Position) {
	if at.Offset > sample.MaxOffset && w.err == nil {
		w.err = sample.OffsetError(function, at)
	}
	w.number("", uint64(at.Offset))
	if at.Discriminator != 0 {
		w.number(".", uint64(at.Discriminator))
	}
}

func (w *writer) root(root symbolmap.Root) {
	if w.samples.Contexts {
		w.put("[")
		for _, caller := range root.Callers {
			w.name(caller.Name, asFrame)
			w.put(":")
			w.position(caller.Name, caller.At)
			w.put(frameSeparator)
		}
		w.name(root.Name(), asFrame)
		w.put("]")
	} else {
		w.name(root.Name(), asFunction)
	}
	w.number(":", root.Total)
	w.number(":", root.Head)
	w.put("\n")
	w.body(root.Symbol, 1)
}

func (w *writer) body(s *symbolmap.Symbol, depth int) {
	// As in LLVM, vtables follow the count of their position, or else the functions that are inlined there.
	var counted, others [][]symbolmap.Target
	for _, site := range sampleorder.VTableSites(s) {
		if _, found := s.Count(site[0].At); found && w.vtables {
			counted = append(counted, site)
		} else if w.vtables {
			others = append(others, site)
		}
	}
	for line := range w.liner.Lines(s) {
		w.indent(depth)
		w.position(s.Name(), line.At)
		w.number(": ", line.Count)
		for _, target := range line.Targets {
			w.put(" ")
			w.name(target.Name, asTarget)
			w.number(":", target.Count)
		}
		w.put("\n")
		if len(counted) > 0 && counted[0][0].At == line.At {
			w.vtableSite(s, counted[0], depth)
			counted = counted[1:]
		}
	}
	for at, callee := range sampleorder.Inlined(s) {
		for ; len(others) > 0 && others[0][0].At.Compare(at) < 0; others = others[1:] {
			w.vtableSite(s, others[0], depth)
		}
		w.indent(depth)
		w.position(s.Name(), at)
		w.put(": ")
		w.name(callee.Name(), asInlined)
		w.number(":", callee.Total)
		w.put("\n")
		w.body(callee, depth+1)
	}
	for _, site := range others {
		w.vtableSite(s, site, depth)
	}
	if w.samples.Probes {
		w.metadata(depth, checksumWord, s.Checksum)
	}
	if s.Attributes != 0 {
		w.metadata(depth, attributesWord, uint64(s.Attributes))
	}
}

func (w *writer) vtableSite(s *symbolmap.Symbol, site []symbolmap.Target, depth int) {
	w.indent(depth)
	w.position(s.Name(), site[0].At)
	w.put(": " + vtablesWord)
	for _, vtable := range site {
		w.name(vtable.Name, asTarget)
		w.number(":", vtable.Count)
		w.put(" ")
	}
	w.put("\n")
}

func (w *writer) metadata(depth int, word string, n uint64) {
	w.indent(depth)
	w.put(word)
	w.number(" ", n)
	w.put("\n")
}
