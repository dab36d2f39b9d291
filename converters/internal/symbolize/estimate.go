package symbolize

import (
	"context"

	"github.com/profconv/profconv/converters/internal/infer"
	"github.com/profconv/profconv/internal/binary/dwarf"
	"github.com/profconv/profconv/internal/binary/objfile"
	"github.com/profconv/profconv/internal/binary/program"
	"github.com/profconv/profconv/internal/recorded/counts"
)

// estimate makes ranges and branches out of plain samples.
func (c *conversion) estimate(ctx context.Context) (err error) {
	if !c.env.Options.Flag("infer") {
		for _, hit := range c.Hits {
			c.Ranges = append(c.Ranges, counts.Range{First: hit.Address, Last: hit.Address, Count: hit.Count})
		}
		return nil
	}
	code := infer.Program{Arch: c.program.Code.Arch, Functions: machineCode(c.program), Data: dataReader(c.program.Code)}
	c.Ranges, c.Branches, err = infer.Estimate(ctx, c.env.Threads(), code, c.Hits, c.Stacks(c.recording))
	return err
}

// machineCode returns the loaded functions, with each clone apart, since each has an entry of its own.
func machineCode(p *program.Program) []infer.Function {
	var functions []infer.Function
	indexes := map[*dwarf.Function]int{}
	for _, part := range p.PartsIn(0, counts.External-1) {
		index, found := indexes[part.Source]
		if !found {
			index, indexes[part.Source] = len(functions), len(functions)
			functions = append(functions, infer.Function{Entry: part.Source.Parts[0].Start})
		}
		f, code := &functions[index], p.Text.Code(part.Start)
		f.Parts = append(f.Parts, infer.Part{Start: part.Start, Code: code[:min(uint64(len(code)), part.End-part.Start)]})
		if part.Entry {
			f.Entry = part.Start
		}
	}
	return functions
}

// dataReader reads jump tables. Without them the estimate is only a little worse, so it passes over errors.
func dataReader(file *objfile.File) func(uint64) []byte {
	section := file.Section(".rodata")
	data, _ := section.Data()
	return func(address uint64) []byte {
		if len(data) == 0 || address-section.Address >= uint64(len(data)) {
			return nil
		}
		return data[address-section.Address:]
	}
}
