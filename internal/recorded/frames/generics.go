package frames

import (
	"slices"
	"strings"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/pclntab"
	"github.com/profconv/profconv/internal/profile/names"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// Generics finds the instantiation of a generic Go function that a name such as main.F[...] stands for.
type Generics struct {
	binary *binary
	// byElided has the instantiations that the runtime would name, which wrappers are not.
	byElided map[string][]string
}

// OpenGenerics returns nil for a binary without Go's line table.
func OpenGenerics(found plugins.Binary) (*Generics, error) {
	file, err := objfile.Open(found.Path)
	if err != nil {
		return nil, err
	}
	table, err := pclntab.Open(file)
	if table == nil {
		file.Close()
		return nil, err
	}
	g := &Generics{&binary{file: file, goTable: table}, map[string][]string{}}
	for f := range table.Funcs() {
		for _, address := range f.Stretches() {
			for _, frame := range g.binary.framesAt(address) {
				if !strings.Contains(frame.Name, "[") || frame.wrapper {
					continue
				}
				if elided := names.ElideGoTypes(frame.Name); !slices.Contains(g.byElided[elided], frame.Name) {
					g.byElided[elided] = append(g.byElided[elided], frame.Name)
				}
			}
		}
	}
	return g, nil
}

// Close releases the binary. Names stay valid.
func (g *Generics) Close() { g.binary.close() }

// At returns the instantiation whose code at an offset is of that line, or nothing.
func (g *Generics) At(origin symbolmap.Origin, offset uint64, elided string, line int64) string {
	addresser, err := g.binary.file.Addresser(origin, g.binary.file)
	if err != nil {
		return "" // the offsets are a kernel's
	}
	address, found := addresser.Address(offset)
	for _, frame := range g.binary.framesAt(address) {
		if found && frame.Line == line && names.ElideGoTypes(frame.Name) == elided {
			return frame.Name
		}
	}
	return ""
}

// Only returns the instantiation if there is just one, or nothing.
func (g *Generics) Only(elided string) string {
	if all := g.byElided[elided]; len(all) == 1 {
		return all[0]
	}
	return ""
}
