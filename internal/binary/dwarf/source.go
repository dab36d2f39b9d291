package dwarf

import (
	"cmp"
	"debug/dwarf"
	"path"
	"strings"
)

// HasChildren reports whether entries are nested in this one.
func (e *Entries) HasChildren() bool { return e.abbrev.children }

// Source is where an entry was declared. What the compiler did not say is empty.
type Source struct {
	// LinkageName is the plain name if there is no other.
	LinkageName string
	// File is spelled as by the compiler, and may be relative to the directory of the compilation.
	File string
	Line uint64
}

// Sources looks up declarations during the walk of one unit.
type Sources struct {
	Unit  *Unit
	files map[*Unit][]string
}

// Of returns the declaration of the current entry, through its abstract origin and its specification.
func (s *Sources) Of(e *Entries) (source Source, err error) {
	const maxHops = 16
	walked, hasFile, name := e.unit, false, ""
	for range maxHops {
		var next reference
		for _, a := range e.Attrs() {
			switch {
			case (a.Name == dwarf.AttrLinkageName || a.Name == attrMIPSLinkageName) && source.LinkageName == "":
				source.LinkageName = string(e.String(a))
			case a.Name == dwarf.AttrName && name == "":
				name = string(e.String(a))
			case a.Name == dwarf.AttrDeclLine && source.Line == 0:
				source.Line = a.Value
			case a.Name == dwarf.AttrDeclFile && !hasFile:
				owner := e.unit
				if hasFile = true; owner == walked {
					owner = s.Unit // the lines of a split unit stay with its skeleton
				}
				if source.File, err = s.file(owner, a.Value); err != nil {
					return source, err
				}
			case a.Name == dwarf.AttrAbstractOrigin || a.Name == dwarf.AttrSpecification:
				next = e.reference(&a)
			}
		}
		if next.unit == nil || e.Err() != nil {
			break
		}
		e = &Entries{}
		if err := e.start(next.unit, next.offset); err != nil {
			return source, err
		}
		if !e.Next() {
			break
		}
	}
	source.LinkageName = cmp.Or(source.LinkageName, name)
	return source, e.Err()
}

func (s *Sources) file(u *Unit, number uint64) (name string, err error) {
	if s.files == nil {
		s.files = map[*Unit][]string{}
	}
	if s.files[u] == nil {
		if s.files[u], err = u.files(asWritten); err != nil {
			return "", err
		}
	}
	if number >= uint64(len(s.files[u])) {
		return "", nil
	}
	return s.files[u][number], nil
}

// asWritten leaves out the directory of the compilation, and tidies nothing.
func asWritten(folders []string, folder uint64, name []byte) string {
	if folder == 0 || folder >= uint64(len(folders)) || path.IsAbs(string(name)) {
		return string(name)
	}
	return strings.TrimSuffix(folders[folder], "/") + "/" + string(name)
}
