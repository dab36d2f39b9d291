package correlate

import (
	"fmt"
	"os"
	"slices"

	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/llvm/instrprof"
	"github.com/profconv/profconv/plugins"
)

// sectionName has the names of a section. Mach-O uses those of ELF.
type sectionName struct{ elf, coff string }

var (
	counterSection = sectionName{"__llvm_prf_cnts", ".lprfc"}
	bitmapSection  = sectionName{"__llvm_prf_bits", ".lprfb"}
	dataSection    = sectionName{"__llvm_covdata", ".lcovd"}
	namesSection   = sectionName{"__llvm_covnames", ".lcovn"}
)

// in returns the section, or an empty one.
func (n sectionName) in(f *objfile.File) *objfile.Section {
	name := n.elf
	if f.Format == objfile.COFF {
		name = n.coff
	}
	if s := f.Section(name); s != nil {
		return s
	}
	return &objfile.Section{}
}

// withBundle pairs a Mach-O file with the bundle that dsymutil puts beside it.
func withBundle(path string) plugins.Binary {
	binary := plugins.Binary{Path: path, DebugPath: path}
	if _, err := os.Stat(path + ".dSYM"); err == nil && buildID(path) == buildID(path+".dSYM") {
		binary.DebugPath += ".dSYM"
	}
	return binary
}

func buildID(path string) string {
	f, err := objfile.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	return f.BuildID
}

// readSections returns the records that -profile-correlate=binary leaves in a file. Their pointers are addresses.
func readSections(f *objfile.File, version uint32) ([]instrprof.Record, error) {
	data, err := dataSection.in(f).Data()
	if err != nil || len(data) == 0 {
		return nil, err
	}
	names, err := namesSection.in(f).Data()
	if err != nil {
		return nil, err
	}
	records := instrprof.NewRecordFormat(version, instrprof.Target{BigEndian: f.BigEndian, PointerSize: f.PointerSize}).Decode(data)
	counters, bitmaps := counterSection.in(f), bitmapSection.in(f)
	seen := make(map[uint64]bool, len(records))
	kept := records[:0]
	for _, r := range records {
		if r.Counters == 0 { // the linker has discarded the function
			continue
		}
		r.Counters, r.Bitmap = offsetIn(f, counters, r.Counters), offsetIn(f, bitmaps, r.Bitmap)
		clear(r.Sites[:]) // a program without records writes no values
		if !seen[r.Counters] {
			seen[r.Counters], kept = true, append(kept, r)
		}
	}
	if err := instrprof.NameRecords(kept, names); err != nil {
		return nil, fmt.Errorf("%w; give a whole copy of the binary", err)
	}
	return kept, nil
}

func offsetIn(f *objfile.File, section *objfile.Section, pointer uint64) uint64 {
	if f.Format != objfile.MachO || pointer-section.Address < section.Size {
		return pointer - section.Address
	}
	// A chained fixup has its target in the low bits, as an address or as an offset from the first byte of the image.
	target := pointer & (1<<36 - 1)
	image := slices.IndexFunc(f.Segments, func(s objfile.Segment) bool { return s.Executable })
	if target-section.Address >= section.Size && image >= 0 {
		target += f.Segments[image].Address
	}
	return target - section.Address
}

// skipMarkers accounts for the byte with which the Windows runtime marks the start of a section, and which
// it does not write. A program with another runtime has none.
func skipMarkers(f *objfile.File, records []instrprof.Record) {
	if f.Format != objfile.COFF {
		return
	}
	markedCounters := !slices.ContainsFunc(records, func(r instrprof.Record) bool { return r.Counters == 0 })
	markedBitmaps := !slices.ContainsFunc(records, func(r instrprof.Record) bool { return r.BitmapBytes > 0 && r.Bitmap == 0 })
	for i := range records {
		if markedCounters {
			records[i].Counters--
		}
		if markedBitmaps {
			records[i].Bitmap--
		}
	}
}
