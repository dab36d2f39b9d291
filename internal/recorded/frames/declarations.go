package frames

import (
	"context"

	"github.com/profconv/profconv/internal/recorded/pairing"
	"github.com/profconv/profconv/plugins"
)

// Declarations returns the functions of binaries by name, the inlined ones too.
func Declarations(ctx context.Context, env *plugins.Env, binaries []*pairing.Binary) (map[string]Function, error) {
	declared := map[string]Function{}
	for _, found := range binaries {
		b, err := openBinary(found.Binary)
		if err != nil {
			return nil, err
		}
		err = b.declare(ctx, env, declared)
		if b.close(); err != nil {
			return nil, err
		}
	}
	return declared, nil
}

func (b *binary) declare(ctx context.Context, env *plugins.Env, declared map[string]Function) error {
	var functions []functionRange
	if b.goTable != nil {
		for f := range b.goTable.Funcs() {
			functions = append(functions, functionRange{start: f.Entry, end: f.End})
		}
	} else {
		b.program.WantAll()
		if err := b.program.Load(ctx, env); err != nil {
			return err
		}
		for _, f := range b.program.Functions {
			for _, part := range f.Ranges {
				functions = append(functions, functionRange{start: part.Start, end: part.End})
			}
		}
	}
	// The wrapper between Go's two calling conventions has the name of the function that it wraps.
	wrappers := map[string]bool{}
	for _, r := range functions {
		for address := range b.stretches(r) {
			for _, f := range b.framesAt(address) {
				if declared[f.Name].Start == 0 || wrappers[f.Name] {
					declared[f.Name], wrappers[f.Name] = f.Function, f.wrapper
				}
			}
		}
	}
	return nil
}
