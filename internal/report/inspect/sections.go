package inspect

import (
	"strings"

	"github.com/profconv/profconv/internal/llvm/sampleprof"
	"github.com/profconv/profconv/internal/textio"
)

// Section is a part of an ext-binary file.
type Section struct {
	Name   string   `json:"name"`
	Offset uint64   `json:"offset"`
	Size   uint64   `json:"size"`
	Flags  []string `json:"flags"`
}

// DescribeSections lists the sections of a whole ext-binary file.
func DescribeSections(file []byte) ([]Section, error) {
	table, err := sampleprof.Sections(file)
	sections := make([]Section, len(table))
	for i, s := range table {
		sections[i] = Section{s.Type.String(), s.Offset, s.Size, append([]string{}, s.FlagNames()...)}
	}
	return sections, err
}

func printSections(p *page, sections []Section) {
	if len(sections) == 0 {
		return
	}
	rows := [][]string{{"offset", "size", "section"}}
	for _, s := range sections {
		name := s.Name
		if len(s.Flags) > 0 {
			name += " (" + strings.Join(s.Flags, ", ") + ")"
		}
		rows = append(rows, []string{textio.Number(s.Offset), textio.Number(s.Size), name})
	}
	p.table(rows)
}
