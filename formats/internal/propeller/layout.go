package propeller

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/profconv/profconv/formats/internal/linkorder"
	"github.com/profconv/profconv/internal/binary/bbmap"
	"github.com/profconv/profconv/internal/binary/insn"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/binary/symtab"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/recorded/flow"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

const addMap = "compile with -fbasic-block-address-map (with -flto, link with -Wl,--lto-basic-block-address-map) and record again"

// layout is what both files say.
type layout struct {
	env        *plugins.Env
	table      *symtab.Table
	interposed map[string]bool
	// order has the functions that ran, by their indexes in the table. Those that get clusters have an entry.
	order   []int
	entries map[int]entry
}

// entry is a function's place in the file of clusters.
type entry struct {
	*function
	names []string
	// file is set if it must tell the function from others of its name.
	file string
}

func check(p *program.Program) error {
	if err := symtab.CheckLinked(p.Code, p.SymbolFile()); err != nil {
		return err
	}
	if !bbmap.Present(p.Code) && !bbmap.Present(p.Debug) {
		return fmt.Errorf("%s has no basic-block address map; %s", p.Code.Path, addMap)
	}
	return nil
}

func newLayout(ctx context.Context, env *plugins.Env, recording *symbolmap.Addresses) (*layout, error) {
	profile, err := flow.Load(ctx, env, recording, check)
	if err != nil {
		return nil, err
	}
	p := profile.Program
	defer p.Close()
	functions, wholes, err := readFunctions(profile)
	if err != nil {
		return nil, err
	}
	graph := linkorder.GraphOf(profile, wholes)
	functions = slices.DeleteFunc(functions, func(f *function) bool { return graph.Weights[f.symbol] == 0 })
	if err := checkCovered(env, p, functions, graph.Weights); err != nil {
		return nil, err
	}
	count(functions, profile)
	if err := parallel.For(ctx, env.Threads(), len(functions), func(_, i int) error { functions[i].arrange(); return nil }); err != nil {
		return nil, err
	}
	l := &layout{env: env, table: profile.Table()}
	if l.interposed, err = symtab.Interposed(p.Code); err != nil {
		return nil, err
	}
	if err := l.name(ctx, p, functions); err != nil {
		return nil, err
	}
	hot, all := 0, 0
	for symbol, e := range l.entries {
		graph.Sizes[symbol], hot, all = e.hotSize, hot+len(e.hot), all+len(e.blocks)
	}
	l.order = graph.Order()
	env.Notef("laid out %s, in which %s of %s are hot", textio.Plural(len(l.entries), "function"), textio.Number(hot), textio.Plural(all, "block"))
	return l, nil
}

// readFunctions returns the functions that have a map and of which a part was decoded, as all that ran were.
// If the binary was built with clusters, wholes leads from the symbol of each part to that of its function.
func readFunctions(profile *flow.Profile) (functions []*function, wholes []int, err error) {
	p, table := profile.Program, profile.Table()
	file := p.Code
	if !bbmap.Present(file) {
		file = p.Debug
	}
	wholes = make([]int, len(table.Functions))
	for i := range wholes {
		wholes[i] = i
	}
	seen := make([]bool, len(wholes))
	err = bbmap.Read(file, func(blocks bbmap.Function) {
		// GNU ld keeps the maps of some functions that it dropped or folded.
		symbol, found := table.At(blocks[0].Start)
		if !found || seen[symbol] {
			return
		}
		seen[symbol] = true
		decoded := false
		for _, b := range blocks {
			if !b.Section {
				continue
			}
			if part, found := table.At(b.Start); found && (b.Start < b.End || !seen[part] && isPart(&table.Functions[part])) {
				wholes[part] = symbol
			}
			decoded = decoded || p.Text.Kind(b.Start) != insn.Invalid
		}
		if decoded {
			functions = append(functions, newFunction(symbol, slices.Clone(blocks)))
		}
	})
	return functions, wholes, err
}

func isPart(f *symtab.Function) bool {
	_, found := symtab.Whole(f.Names[0])
	return found
}

// checkCovered says when much of what ran has no map, as after a build in which the flag reached only some files.
func checkCovered(env *plugins.Env, p *program.Program, functions []*function, weights []uint64) error {
	if len(functions) == 0 {
		return fmt.Errorf("no function that ran is in the address map of %s; %s", p.Code.Path, addMap)
	}
	var all, covered uint64
	for _, weight := range weights {
		all = symbolmap.Add(all, weight)
	}
	for _, f := range functions {
		covered = symbolmap.Add(covered, weights[f.symbol])
	}
	if all-covered > all/10 {
		env.Warnf("no-address-map", 1, "%s of what ran in %s is not in its address map, so those blocks stay as they are; %s", textio.Percent(all-covered, all), p.Code.Path, addMap)
	}
	return nil
}

// name makes the entries. The compiler applies one to every static function of its name, unless it names the file too.
func (l *layout) name(ctx context.Context, p *program.Program, functions []*function) (err error) {
	isShared := func(name string) bool { return len(l.table.Named(name)) > 1 }
	sharesName := func(symbol int) bool { return slices.ContainsFunc(l.table.Functions[symbol].Names, isShared) }
	var files []string
	namesakes := map[[2]string]int{}
	if slices.ContainsFunc(functions, func(f *function) bool { return sharesName(f.symbol) }) {
		if files, err = l.table.Files(ctx, l.env, p, sharesName); err != nil {
			return err
		}
		for symbol, file := range files {
			for _, name := range l.table.Functions[symbol].Names {
				namesakes[[2]string{name, file}]++
			}
		}
	}
	l.entries = make(map[int]entry, len(functions))
	var ambiguous []string
	for _, f := range functions {
		names := slices.DeleteFunc(slices.Clone(l.table.Functions[f.symbol].Names), func(name string) bool { return !linkorder.Listable(name) })
		switch unique := slices.DeleteFunc(slices.Clone(names), isShared); {
		case len(unique) > 0:
			l.entries[f.symbol] = entry{f, unique, ""}
		case len(names) == 0:
			l.env.Warnf("unlisted-functions", 1, "the clusters cannot hold the name %s, so its blocks stay as they are; rename it if it is hot", textio.Some(l.table.Functions[f.symbol].Names))
		case linkorder.Listable(files[f.symbol]) && namesakes[[2]string{names[0], files[f.symbol]}] == 1:
			l.entries[f.symbol] = entry{f, names, files[f.symbol]}
		default:
			ambiguous = append(ambiguous, names[0])
		}
	}
	l.env.Warnf("same-name", uint64(len(ambiguous)), "several static functions have the name %s, so their blocks stay as they are; build with -funique-internal-linkage-names", textio.Some(slices.Compact(slices.Sorted(slices.Values(ambiguous)))))
	if len(l.entries) == 0 {
		return fmt.Errorf("no function that ran in %s has a name of its own; build with -funique-internal-linkage-names", p.Code.Path)
	}
	return nil
}

func (l *layout) writeClusters(w io.Writer) error {
	text := []byte("v1\n")
	for _, symbol := range l.order {
		e, found := l.entries[symbol]
		if !found {
			continue
		}
		if e.file != "" {
			text = append(text, "m "+e.file+"\n"...)
		}
		text = append(text, 'f')
		for _, name := range e.names {
			text = append(append(text, ' '), name...)
		}
		text = append(text, "\nc"...)
		for _, id := range e.hot {
			text = strconv.AppendUint(append(text, ' '), uint64(id), 10)
		}
		text = append(text, '\n')
	}
	_, err := w.Write(text)
	return err
}

// writeOrder puts the cold parts behind all hot code, where they are still nearer than functions that never ran.
func (l *layout) writeOrder(w io.Writer) error {
	list := linkorder.NewList(l.env, l.interposed)
	for _, symbol := range l.order {
		list.Add(l.table.Functions[symbol].Names...)
	}
	for _, symbol := range l.order {
		// Of several names, nothing tells which one the compiler gives to the cold part.
		if e, found := l.entries[symbol]; found && e.split && len(l.table.Functions[symbol].Names) == 1 {
			list.Add(e.names[0] + ".cold")
		}
	}
	return list.Write(w)
}
