package symtab

import (
	"bytes"
	"context"
	godwarf "debug/dwarf"
	"errors"
	"sort"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/plugins"
)

// eachRange visits the pieces of code that the compilation units list, with the indexes of the functions in each.
// A compiler lists one piece for each section.
func (t *Table) eachRange(ctx context.Context, env *plugins.Env, p *program.Program, visit func(u *dwarf.Unit, first, end int) error) error {
	data, err := dwarf.Open(ctx, p.Debug, dwarf.Config{Binary: p.Code.Path, Env: env})
	if data != nil {
		defer data.Close()
	}
	if err != nil {
		return err
	}
	from := func(address uint64) int {
		return sort.Search(len(t.Functions), func(i int) bool { return t.Functions[i].Start >= address })
	}
	for _, u := range data.Units() {
		ranges, err := u.Ranges()
		for _, r := range ranges {
			if err == nil && p.Text.Contains(r.Start) {
				err = visit(u, from(r.Start), from(r.End))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Files returns for each function the name of its compilation unit, or nothing where there is no debug information.
func (t *Table) Files(ctx context.Context, env *plugins.Env, p *program.Program, wanted func(function int) bool) ([]string, error) {
	files := make([]string, len(t.Functions))
	return files, t.eachRange(ctx, env, p, func(u *dwarf.Unit, first, end int) (err error) {
		for i := first; i < end && err == nil; i++ {
			if wanted(i) {
				files[i], err = fileOf(u)
			}
		}
		return err
	})
}

func fileOf(u *dwarf.Unit) (string, error) {
	e, err := u.Entries()
	if _, missing := errors.AsType[*dwarf.MissingError](err); missing {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	if e.Next() {
		for _, a := range e.Attrs() {
			if a.Name == godwarf.AttrName {
				return string(e.String(a)), e.Err()
			}
		}
	}
	return "", e.Err()
}

// Unsectioned marks the functions that shared a section with another, which a linker cannot move apart.
// Linking erases the sections, so it reports whether anything in the binary tells.
func (t *Table) Unsectioned(ctx context.Context, env *plugins.Env, p *program.Program) (shared []bool, known bool, err error) {
	shared = make([]bool, len(t.Functions))
	if p.Debug.HasDWARF() {
		return shared, true, t.eachRange(ctx, env, p, func(_ *dwarf.Unit, first, end int) error {
			for i := first; i < end && end-first > 1; i++ {
				shared[i] = true
			}
			return nil
		})
	}
	// lld fills the gaps between sections with traps, and an assembler those within one with no-ops.
	comment, err := p.Code.Section(".comment").Data()
	if err != nil || p.Code.Arch != objfile.AMD64 || !bytes.Contains(comment, []byte("LLD")) {
		return shared, false, err
	}
	const trap = 0xcc
	for i := 1; i < len(t.Functions); i++ {
		if end := t.Functions[i-1].End; end < t.Functions[i].Start {
			if gap := p.Text.Code(end); uint64(len(gap)) > t.Functions[i].Start-end && gap[0] != trap {
				shared[i-1], shared[i] = true, true
			}
		}
	}
	return shared, true, nil
}
