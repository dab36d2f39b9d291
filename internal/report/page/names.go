package page

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/internal/report/source"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// functions numbers the names of all trees.
type functions struct {
	all    []function
	byName map[string]int32
	// plain has the names of one profile by GUID, if the other has only hashes.
	plain map[uint64]string
	// listed are those that the page names, in the order of its own numbers.
	listed []int32
}

type function struct {
	name string
	// declared is by side. The page shows the source of the last that has one.
	declared [2]*source.Function
	// number is its place in listed, plus 1.
	number int32
	// last is the last line of its own file that the page refers to.
	last  int
	marks []mark
}

// mark is a word beside a name, and what it means.
type mark [2]string

func (f *function) shown() *source.Function { return cmp.Or(f.declared[1], f.declared[0]) }

// learnNames lets a profile of hashes meet one of plain names, as diff does.
func (b *builder) learnNames() {
	hashed := func(s *side) bool {
		for root := range s.Map.Samples.Roots() {
			if symbolmap.IsGUID(root.Name()) {
				return true
			}
		}
		return s.Map.Heap.NumFrames() > 0 && len(s.Map.Heap.Names()) == 0
	}
	if !b.isDiff() || !slices.ContainsFunc(b.sides, hashed) {
		return
	}
	b.plain = map[uint64]string{}
	learn := func(name string) {
		if !symbolmap.IsGUID(name) {
			b.plain[symbolmap.GUID(name)] = name
		}
	}
	for _, s := range b.sides {
		for root := range s.Map.Samples.Roots() {
			for _, caller := range root.Callers {
				learn(caller.Name)
			}
			for symbol := range root.Tree() {
				learn(symbol.Name())
				for target := range symbol.Targets() {
					learn(target.Name)
				}
			}
		}
		for _, name := range s.Map.Heap.Names() {
			learn(name)
		}
	}
}

// function returns the index of a name in all.
func (b *builder) function(name string) int32 {
	id, known := b.byName[name]
	if known {
		return id
	}
	f := function{name: name}
	for i, s := range b.sides {
		f.declared[i] = s.index.Find(name)
	}
	if symbolmap.IsGUID(name) {
		if f.name = cmp.Or(b.plain[symbolmap.GUID(name)], name); f.shown() != nil {
			f.name = f.shown().Name
		}
		if f.name != name && !symbolmap.IsGUID(f.name) {
			id = b.function(f.name)
			b.byName[name] = id
			return id
		}
	}
	id, b.all = int32(len(b.all)), append(b.all, f)
	b.byName[name] = id
	return id
}

// named is valid until the next function is added.
func (b *builder) named(name string) *function {
	id := b.function(name)
	return &b.all[id]
}

// number returns what the page calls a function.
func (b *builder) number(id int32) int32 {
	f := &b.all[id]
	if f.number == 0 {
		b.listed = append(b.listed, id)
		f.number = int32(len(b.listed))
	}
	return f.number - 1
}

func (b *builder) mark(name, word, meaning string) {
	f := b.named(name)
	f.marks = append(f.marks, mark{word, textio.Printable(meaning)})
}

// nameTable is in columns, which a browser parses fastest.
type nameTable struct {
	Linkage []string `json:"linkage"`
	// Full is the demangled name, and Short that without parameters. They are empty where they equal the linkage name.
	Full  []string `json:"full"`
	Short []string `json:"short"`
	// File is -1 if it is not known.
	File  []int32        `json:"file"`
	Start []int          `json:"start"`
	End   []int          `json:"end"`
	Marks map[int][]mark `json:"marks"`
}

func (b *builder) nameTable(ctx context.Context) (nameTable, error) {
	n := len(b.listed)
	t := nameTable{make([]string, n), make([]string, n), make([]string, n), make([]int32, n), make([]int, n), make([]int, n), map[int][]mark{}}
	for i, id := range b.listed {
		f := &b.all[id]
		if t.File[i] = -1; f.shown() != nil {
			at := f.shown()
			t.File[i], t.Start[i] = b.file(at.File), at.Start
			if at.End-at.Start <= longestFunction {
				t.End[i] = at.End
			}
			b.files[t.File[i]].want(at.Start, max(at.Start, f.last, t.End[i]))
			if at.Namesakes {
				f.marks = append(f.marks, mark{"namesakes", "Several functions have this name. The profile has their sum, and this source fits it best."})
			}
		}
		if f.marks != nil {
			t.Marks[i] = f.marks
		}
	}
	err := b.forNames(ctx, func(i int, name string) {
		if full := names.Demangle(name); full != name || strings.Contains(name, names.UniqueSuffix) {
			t.Full[i], t.Short[i] = textio.Printable(full), textio.Printable(names.Short(name))
		}
		t.Linkage[i] = textio.Printable(name)
	})
	if err != nil {
		return t, err
	}
	// Instances of one template keep their arguments, where those are few.
	const longestArguments = 24
	uses := map[string]int{}
	for _, short := range t.Short {
		uses[short]++
	}
	return t, b.forNames(ctx, func(i int, name string) {
		if short := t.Short[i]; uses[short] > 1 && strings.Contains(t.Full[i], "<") && len(t.Full[i]) < len(short)+8*longestArguments {
			if longer := names.WithoutParameters(name); len(longer) <= len(short)+longestArguments {
				t.Short[i] = textio.Printable(longer)
			}
		}
	})
}

func (b *builder) forNames(ctx context.Context, work func(number int, name string)) error {
	const batch = 256
	return parallel.Chunks(ctx, b.env.Threads(), len(b.listed), batch, func(_, start, end int) error {
		for i := start; i < end; i++ {
			work(i, b.all[b.listed[i]].name)
		}
		return nil
	})
}
