package instrraw

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/profconv/profconv/internal/cursor"
	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// file is one input, checked to its end before anything is added. A worker reuses its storage for the next.
type file struct {
	content bytes.Buffer
	runs    []run
	values  []siteValue
}

// run is a part with its layout, and the end of its values in those of the file.
type run struct {
	part
	layout    *layout
	valuesEnd int
	// valueless says that the runtime wrote no values, though there are sites for them.
	valueless bool
}

// explained marks an error that is not about damage, and has its own remedy.
type explained struct{ error }

func (e explained) Unwrap() error { return e.error }

func (f *file) read(ctx context.Context, input plugins.Input, known *layouts) error {
	if err := f.load(input); err != nil {
		return err
	}
	return withRemedy(f.split(ctx, f.content.Bytes(), known, input.Weight))
}

func withRemedy(err error) error {
	if _, isExplained := errors.AsType[explained](err); err != nil && !isExplained {
		return fmt.Errorf("%w; run the program again and let it end, or leave the file out with --skip-damaged", err)
	}
	return err
}

func (f *file) load(input plugins.Input) error {
	r, err := input.Open()
	if err != nil {
		return err
	}
	defer r.Close()
	f.content.Reset()
	if size := int(input.Size) + bytes.MinRead; size > f.content.Cap() {
		f.content = *bytes.NewBuffer(make([]byte, 0, size+size/16)) // the next run is about as large
	}
	_, err = f.content.ReadFrom(r)
	return fileio.Cause(err)
}

func (f *file) split(ctx context.Context, content []byte, known *layouts, weight uint64) error {
	f.runs, f.values = f.runs[:0], f.values[:0]
	c := cursor.New("the profile", content)
	for len(f.runs) == 0 || c.Len() > 0 {
		p, err := readPart(&c)
		if err != nil {
			return err
		}
		l, moved, err := known.of(ctx, &p)
		if err != nil {
			return err
		}
		if err := l.checkCounters(&p); err != nil {
			return err
		}
		valueless := len(l.valued) > 0 && endsPart(c.Rest())
		if !valueless {
			if f.values = l.readValues(&c, &p, moved, weight, f.values); c.Err() != nil {
				return c.Err()
			}
		}
		f.runs = append(f.runs, run{p, l, len(f.values), valueless})
		c.Skip(uint64(c.Len() - len(bytes.TrimLeft(c.Rest(), "\x00"))))
	}
	return nil
}

// endsPart reports whether only zeros lie before the next part or the end of the file. Values start with their size,
// which is neither zero nor a magic number. Continuous mode and __llvm_profile_write_buffer write none.
func endsPart(rest []byte) bool {
	rest = bytes.TrimLeft(rest, "\x00")
	_, err := targetOf(rest)
	return len(rest) == 0 || err == nil
}

// family returns what decides whether the file mixes with others, and false if it has no counters.
func (f *file) family() (kind symbolmap.CounterKind, found bool, err error) {
	for _, r := range f.runs {
		if len(r.layout.records) == 0 {
			continue
		}
		if found && familyOf(r.kind) != kind {
			return 0, false, fmt.Errorf("it holds profiles that do not mix (%s against %s); build the program and its libraries with the same options", kind, r.kind)
		}
		kind, found = familyOf(r.kind), true
	}
	return kind, found, nil
}

func familyOf(kind symbolmap.CounterKind) symbolmap.CounterKind {
	return kind &^ (symbolmap.ContextSensitive | symbolmap.Temporal)
}

// trace returns the functions that have timestamps, in the order of their first calls.
func (f *file) trace() []uint64 {
	type call struct{ time, guid uint64 }
	var calls []call
	for _, r := range f.runs {
		if r.kind&symbolmap.Temporal == 0 {
			continue
		}
		for _, record := range r.layout.records {
			if time := r.U64(r.counters[record.Counters:]); time != 0 && time != math.MaxUint64 {
				calls = append(calls, call{time, record.GUID})
			}
		}
	}
	slices.SortFunc(calls, func(a, b call) int { return cmp.Or(cmp.Compare(a.time, b.time), cmp.Compare(a.guid, b.guid)) })
	guids := make([]uint64, len(calls))
	for i, c := range calls {
		guids[i] = c.guid
	}
	return guids
}
