package gccafdo

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/llvm/summary"
	"github.com/profconv/profconv/internal/profile/sampleorder"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

type encoder struct {
	version
	samples *symbolmap.Samples
	names   sample.Names
	liner   sampleorder.Liner
	data    []byte
	// largest is the largest count written.
	largest uint64
}

func write(_ context.Context, env *plugins.Env, m *symbolmap.Map, w io.Writer) error {
	d, err := chooseDialect(env)
	if err != nil {
		return err
	}
	samples, err := adapt(env, d, &m.Samples)
	if err != nil {
		return err
	}
	e := encoder{version: d.version, samples: samples, names: sample.NumberNames(samples, false), data: []byte(magic)}
	e.word(uint32(e.version))
	e.word(0)
	totals := sampleprof.Summarize(samples, summary.Cutoffs)
	if e.hasSummary() {
		e.summary(totals)
	}
	e.section(namesTag, e.nameTable)
	e.section(functionsTag, e.functions)
	e.section(modulesTag, func() { e.word(0) })
	e.section(workingSetTag, e.workingSet)
	if max(e.largest, totals.Total) > math.MaxInt64 {
		return errors.New("the counts are too large for GCC, which adds them up in 63 bits; add --step scale:total=1000000000")
	}
	_, err = w.Write(e.data)
	return err
}

func (e *encoder) word(n uint32) { e.data = binary.LittleEndian.AppendUint32(e.data, n) }

func (e *encoder) length(n int) { e.word(uint32(n)) }

func (e *encoder) counter(n uint64) {
	e.data, e.largest = binary.LittleEndian.AppendUint64(e.data, n), max(e.largest, n)
}

func (e *encoder) position(at symbolmap.Position) {
	e.word(at.Offset<<discriminatorBits | at.Discriminator)
}

// number leaves room for name 0, which GCC reserves.
func (e *encoder) number(function string) uint64 { return e.names.Number(function) + 1 }

func (e *encoder) text(text string) {
	size := len(text) + 1
	if e.padsStrings() {
		size = (size + wordSize - 1) / wordSize * wordSize
		e.length(size / wordSize)
	} else {
		e.length(size)
	}
	e.data = append(append(e.data, text...), make([]byte, size-len(text))...)
}

// section states its length in words, though no reader relies on it.
func (e *encoder) section(tag uint32, fill func()) {
	e.word(tag)
	e.word(0)
	start := len(e.data)
	fill()
	binary.LittleEndian.PutUint32(e.data[start-wordSize:], uint32((len(e.data)-start+wordSize-1)/wordSize))
}

func (e *encoder) summary(s sampleprof.Summary) {
	e.word(summaryTag)
	for _, n := range s.Header() {
		e.counter(n)
	}
	for _, entry := range s.Entries {
		e.word(uint32(entry.Cutoff))
		e.counter(entry.MinCount)
		e.counter(entry.Counts)
	}
}

func (e *encoder) nameTable() {
	if e.hasSummary() {
		e.word(0) // source files
	}
	e.length(len(e.names.Sorted) + 1)
	for _, function := range append([]string{""}, e.names.Sorted...) {
		e.text(function)
		if e.hasSummary() {
			e.word(noFile)
		}
	}
}

func (e *encoder) functions() {
	e.length(e.samples.Len())
	for root := range e.samples.Roots() {
		e.counter(root.Head)
		if e.hasSummary() {
			e.counter(0) // the time of the first sample
		}
		e.symbol(root.Symbol)
	}
}

func (e *encoder) symbol(s *symbolmap.Symbol) {
	lines, _, inlined := s.Len()
	e.word(uint32(e.number(s.Name())))
	e.length(lines)
	e.length(inlined)
	for line := range e.liner.Lines(s) {
		e.position(line.At)
		e.length(len(line.Targets))
		e.counter(line.Count)
		for _, target := range line.Targets {
			e.word(indirectCalls)
			e.counter(e.number(target.Name))
			e.counter(target.Count)
		}
	}
	for at, callee := range s.Inlined() {
		e.position(at)
		e.symbol(callee)
	}
}

// workingSet is the summary of old compilers: equal steps of the total, of which the last stops short of all.
func (e *encoder) workingSet() {
	const steps, last = workingSetSteps, 999000
	cutoffs := make([]uint64, steps)
	for i := range cutoffs {
		cutoffs[i] = min(uint64(i+1)*summary.Scale/steps, last)
	}
	for _, entry := range sampleprof.Summarize(e.samples, cutoffs).Entries {
		e.word(uint32(entry.Counts))
		e.counter(entry.MinCount)
	}
}
