package correlate

import (
	"bytes"
	"context"
	tags "debug/dwarf"
	"errors"
	"math"

	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/list"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/plugins"
)

const tagAnnotation tags.Tag = 0x6000 // DW_TAG_LLVM_annotation

// probe is a function whose counters the debug information describes.
type probe struct {
	instrprof.Record
	// source is nil unless it was asked for.
	source *dwarf.Source
}

// variable is a __profc_ or __profbm_ variable with its annotations.
type variable struct {
	name                      string
	guid, address, hash, size uint64
	isBitmap                  bool
	hasAddress, hasHash       bool
	source                    *dwarf.Source
}

// readProbes returns the probes in the order of the file, and records in r what was amiss.
func (r *Result) readProbes(ctx context.Context, env *plugins.Env, f *objfile.File, executable string, withSources bool) ([]probe, error) {
	if !f.HasDWARF() {
		return nil, nil
	}
	data, err := dwarf.Open(ctx, f, dwarf.Config{Binary: executable, Env: env})
	if err != nil {
		return nil, err
	}
	defer data.Close()
	units := data.Units()
	variables, missing := make([][]variable, len(units)), make([]error, len(units))
	err = parallel.For(ctx, env.Threads(), len(units), func(_, i int) (err error) {
		variables[i], err = readVariables(units[i], withSources)
		if _, isMissing := errors.AsType[*dwarf.MissingError](err); isMissing {
			missing[i], err = err, nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, err := range missing {
		if err != nil {
			r.missingUnits = append(r.missingUnits, err)
		}
	}
	probes := r.place(f, variables)
	if len(probes) == 0 && len(r.missingUnits) > 0 {
		return nil, r.missingUnits[0]
	}
	return probes, nil
}

// place finds each variable in its section. Every unit that has an inline function describes its counters; the first counts.
func (r *Result) place(f *objfile.File, units [][]variable) []probe {
	total := 0
	for _, variables := range units {
		total += len(variables)
	}
	probes, seen, bitmaps := make([]probe, 0, total), make(map[uint64]bool, total), map[string]variable{}
	counterSection, bitmapSection := counterSection.in(f), bitmapSection.in(f)
	for _, variables := range units {
		for _, v := range variables {
			section := counterSection
			if v.isBitmap {
				section = bitmapSection
			}
			switch offset := v.address - section.Address; {
			case v.hasAddress && discarded(v.address, f.PointerSize), v.hasAddress && seen[v.address]:
			case !v.hasAddress || offset >= section.Size || v.name == "" || v.size == 0 || v.size > math.MaxUint32 || !v.hasHash && !v.isBitmap:
				r.incomplete++
			case v.isBitmap:
				seen[v.address], bitmaps[v.name] = true, v
			default:
				seen[v.address] = true
				probes = append(probes, probe{instrprof.Record{
					Name: v.name, GUID: v.guid, Hash: v.hash, Counters: offset, NumCounters: uint32(v.size),
				}, v.source})
			}
		}
	}
	for i := range probes {
		if v, found := bitmaps[probes[i].Name]; found {
			probes[i].Bitmap, probes[i].BitmapBytes = v.address-bitmapSection.Address, uint32((v.size+7)/8)
		}
	}
	return probes
}

// discarded recognises the addresses that linkers give to what they leave out.
func discarded(address uint64, pointerSize int) bool {
	return address == 0 || address == math.MaxUint64>>(64-8*pointerSize)
}

func readVariables(u *dwarf.Unit, withSources bool) ([]variable, error) {
	e, err := u.Entries()
	if err != nil {
		return nil, err
	}
	var variables []variable
	sources := dwarf.Sources{Unit: u}
	functions := map[int]*dwarf.Source{} // by depth
	annotated := -1                      // the depth of the last variable's annotations, while they last
	next := func() bool {
		if annotated < 0 && !withSources {
			return e.NextAnnotated()
		}
		return e.Next()
	}
	for next() {
		if e.Depth() < annotated {
			annotated = -1
		}
		switch tag := e.Tag(); {
		case tag == tagAnnotation && e.Depth() == annotated:
			variables[len(variables)-1].annotate(e)
		case tag == tags.TagVariable && e.HasChildren():
			if v, found := readVariable(e); found {
				v.source = functions[e.Depth()-1]
				variables, annotated = list.Append(variables, v), e.Depth()+1
			}
		case tag == tags.TagSubprogram && withSources && e.HasChildren():
			source, err := sources.Of(e)
			if err != nil {
				return nil, err
			}
			functions[e.Depth()] = &source
		}
	}
	return variables, e.Err()
}

func readVariable(e *dwarf.Entries) (v variable, found bool) {
	for _, a := range e.Attrs() {
		switch a.Name {
		case tags.AttrName:
			name := e.String(a)
			v.isBitmap = bytes.HasPrefix(name, []byte("__profbm_"))
			found = v.isBitmap || bytes.HasPrefix(name, []byte("__profc_"))
		case tags.AttrLocation:
			v.address, v.hasAddress = e.StaticLocation(a)
		}
	}
	return v, found
}

func (v *variable) annotate(e *dwarf.Entries) {
	var key []byte
	var value dwarf.Attr
	for _, a := range e.Attrs() {
		switch a.Name {
		case tags.AttrName:
			key = e.String(a)
		case tags.AttrConstValue:
			value = a
		}
	}
	switch {
	case value.Name == 0:
	case string(key) == "Function Name":
		v.name = string(e.String(value))
		v.guid = instrprof.NameHash(v.name)
	case string(key) == "CFG Hash":
		v.hash, v.hasHash = value.Value, true
	case !v.isBitmap && string(key) == "Num Counters", v.isBitmap && bytes.HasPrefix(key, []byte("Num Bitmap")): // in bits
		v.size = value.Value
	}
}
