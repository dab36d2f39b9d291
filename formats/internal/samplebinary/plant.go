package samplebinary

import (
	"context"
	"errors"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/weight"
	"github.com/profconv/profconv/symbolmap"
)

const functionsInChunk = 128

// encodedFunction is a function of a file, and then the symbol that it goes to.
type encodedFunction struct {
	encoded   []byte
	reference uint32
	symbol    *symbolmap.Symbol
}

// plantFunctions first finds the functions. They can then be made side by side, and in the order of their
// names, so that every later walk goes straight through memory.
func (d *decoder) plantFunctions(ctx context.Context, threads int, into *symbolmap.Samples) error {
	if all, found := d.indexed(); found {
		trial := *into
		if err := d.plantAll(ctx, threads, all, &trial); !errors.Is(err, errWrongIndex) {
			*into = trial
			return err
		}
	}
	var all []encodedFunction
	if err := d.eachFunction(func(encoded []byte) { all = list.Append(all, encodedFunction{encoded, d.reference, nil}) }); err != nil {
		return err
	}
	return d.plantAll(ctx, threads, all, into)
}

// indexed cuts the functions where the index says, which spares a pass that only one thread can make.
func (d *decoder) indexed() (all []encodedFunction, found bool) {
	if len(d.profiles) != 1 || d.offsets == nil {
		return nil, false
	}
	c, rest := cursor.New("the index", d.offsets), d.profiles[0].Rest()
	all = make([]encodedFunction, c.Count(c.ULEB(), 2))
	for i := range all {
		all[i].reference = d.file.reference(&c)
		all[i].encoded = rest[min(c.ULEB(), uint64(len(rest))):]
	}
	weight.SortHeaviest(all, func(f encodedFunction) uint64 { return uint64(len(f.encoded)) })
	for i := 1; i < len(all); i++ {
		before := &all[i-1].encoded
		*before = (*before)[:len(*before)-len(all[i].encoded)]
	}
	return all, c.Err() == nil && len(all) > 0 && cap(all[0].encoded) == cap(rest)
}

var errWrongIndex = errors.New("a function is damaged, or is not where the index says")

func (d *decoder) plantAll(ctx context.Context, threads int, all []encodedFunction, into *symbolmap.Samples) error {
	weight.SortHeaviest(all, func(f encodedFunction) uint64 { return uint64(^f.reference) })
	var repeated []encodedFunction
	distinct := all[:0]
	for _, f := range all {
		name, callers := d.root(f.reference)
		if f.symbol = into.Root(name, callers...); into.Len() > len(distinct) {
			distinct = append(distinct, f)
		} else {
			repeated = append(repeated, f)
		}
	}
	if err := d.plantEach(repeated); err != nil {
		return err
	}
	decoders := make([]*decoder, threads)
	return parallel.Chunks(ctx, threads, len(distinct), functionsInChunk, func(worker, start, end int) error {
		if decoders[worker] == nil {
			decoders[worker] = &decoder{file: d.file}
		}
		return decoders[worker].plantEach(distinct[start:end])
	})
}

func (d *decoder) plantEach(functions []encodedFunction) error {
	for _, f := range functions {
		c := cursor.New("a function", f.encoded)
		if d.function(&c); c.Err() != nil || c.Len() > 0 || d.reference != f.reference {
			return errWrongIndex
		}
		d.plant(f.symbol, d.head, d.entries, d.names)
	}
	return nil
}
