package llvmtext

import (
	"github.com/profconv/profconv/internal/profile/sampleorder"
	"github.com/profconv/profconv/symbolmap"
)

type jsonSymbol struct {
	Name      string         `json:"name"`
	Total     uint64         `json:"total"`
	Head      *uint64        `json:"head,omitempty"`
	Body      []jsonPosition `json:"body,omitempty"`
	CallSites []jsonPosition `json:"callsites,omitempty"`
}

type jsonPosition struct {
	Line          uint32 `json:"line"`
	Discriminator uint32 `json:"discriminator,omitempty"`
	// Samples is a count, or a list of one inlined symbol.
	Samples any        `json:"samples"`
	Calls   []jsonCall `json:"calls,omitempty"`
}

type jsonCall struct {
	Function string `json:"function"`
	Samples  uint64 `json:"samples"`
}

// SamplesJSON returns what encodes as the output of llvm-profdata show --sample --show-format=json.
func SamplesJSON(s *symbolmap.Samples) any {
	var list []jsonSymbol
	for _, root := range sampleorder.Heaviest(s) {
		symbol := toJSON(root.Symbol)
		symbol.Head = &root.Head
		list = append(list, symbol)
	}
	return list
}

func toJSON(s *symbolmap.Symbol) jsonSymbol {
	symbol := jsonSymbol{Name: s.Name(), Total: s.Total}
	for line := range new(sampleorder.Liner).Lines(s) {
		position := jsonPosition{Line: line.At.Offset, Discriminator: line.At.Discriminator, Samples: line.Count}
		for _, target := range line.Targets {
			position.Calls = append(position.Calls, jsonCall{target.Name, target.Count})
		}
		symbol.Body = append(symbol.Body, position)
	}
	for at, callee := range sampleorder.Inlined(s) {
		symbol.CallSites = append(symbol.CallSites, jsonPosition{Line: at.Offset, Discriminator: at.Discriminator, Samples: []jsonSymbol{toJSON(callee)}})
	}
	return symbol
}
