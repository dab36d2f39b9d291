package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// goPackage is a package as go list describes it.
type goPackage struct {
	ImportPath, Name, Export string
	GoFiles, Imports         []string
	DepOnly                  bool
}

// goPackages returns the packages of the module at root and all that they import.
func goPackages(ctx context.Context, root string, flags ...string) ([]goPackage, error) {
	command := exec.CommandContext(ctx, "go", slices.Concat([]string{"list", "-deps", "-json"}, flags, []string{"./..."})...)
	command.Dir, command.Stderr = root, os.Stderr
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	return packages, nil
}

func (p goPackage) isPublic() bool {
	return !p.DepOnly && len(p.GoFiles) > 0 && p.Name != "main" && !slices.Contains(strings.Split(p.ImportPath, "/"), "internal")
}

func listGo(ctx context.Context, root string) ([]string, error) {
	packages, err := goPackages(ctx, root, "-export")
	if err != nil {
		return nil, err
	}
	exports := map[string]string{}
	for _, p := range packages {
		exports[p.ImportPath] = p.Export
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var entries []string
	for _, p := range packages {
		if p.isPublic() {
			checked, err := compiled.Import(p.ImportPath)
			if err != nil {
				return nil, err
			}
			entries = append(entries, listPackage(checked)...)
		}
	}
	return entries, nil
}

type packageLister struct {
	pkg     *types.Package
	entries []string
}

func listPackage(pkg *types.Package) []string {
	l := &packageLister{pkg: pkg}
	for _, name := range pkg.Scope().Names() {
		if !token.IsExported(name) {
			continue
		}
		switch object := pkg.Scope().Lookup(name).(type) {
		case *types.Const:
			l.add("const %s %s = %s", name, l.typeName(object.Type()), object.Val().ExactString())
		case *types.Var:
			l.add("var %s %s", name, l.typeName(object.Type()))
		case *types.Func:
			l.add("func %s%s%s", name, l.typeParameters(object.Signature().TypeParams()), l.signature(object.Signature()))
		case *types.TypeName:
			l.listType(name, types.Unalias(object.Type()))
		}
	}
	return l.entries
}

func (l *packageLister) add(format string, args ...any) {
	// The module's path would only make every line longer.
	path := strings.TrimPrefix(l.pkg.Path(), "github.com/profconv/profconv/")
	l.entries = append(l.entries, "go "+path+" "+fmt.Sprintf(format, args...))
}

func (l *packageLister) listType(name string, t types.Type) {
	if named, ok := t.(*types.Named); ok {
		name += l.typeParameters(named.TypeParams())
	}
	if fields, ok := t.Underlying().(*types.Struct); ok {
		l.add("type %s struct", name)
		for i := range fields.NumFields() {
			if field := fields.Field(i); field.Exported() {
				// A tag is the field's name in a JSON report.
				l.add("field %s.%s %s", name, field.Name(), strings.TrimSpace(l.typeName(field.Type())+" "+fields.Tag(i)))
			}
		}
	} else {
		// An interface is one entry, as a new method breaks those who implement it.
		l.add("type %s %s", name, l.typeName(t.Underlying()))
	}
	for receiver, t := range map[string]types.Type{name: t, "*" + name: types.NewPointer(t)} {
		for method := range types.NewMethodSet(t).Methods() {
			if method.Obj().Exported() {
				l.add("method (%s) %s%s", receiver, method.Obj().Name(), l.signature(method.Type().(*types.Signature)))
			}
		}
	}
}

func (l *packageLister) typeParameters(parameters *types.TypeParamList) string {
	if parameters.Len() == 0 {
		return ""
	}
	var words []string
	for parameter := range parameters.TypeParams() {
		words = append(words, parameter.String()+" "+l.typeName(parameter.Constraint()))
	}
	return "[" + strings.Join(words, ", ") + "]"
}

func (l *packageLister) signature(s *types.Signature) string {
	return strings.TrimPrefix(l.typeName(s), "func")
}

func (l *packageLister) typeName(t types.Type) string {
	return types.TypeString(withoutParameterNames(t), func(other *types.Package) string {
		if other == l.pkg {
			return ""
		}
		return other.Name()
	})
}

// withoutParameterNames leaves out what callers cannot depend on.
func withoutParameterNames(t types.Type) types.Type {
	s, ok := t.(*types.Signature)
	if !ok {
		return t
	}
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var variables []*types.Var
		for v := range tuple.Variables() {
			variables = append(variables, types.NewParam(token.NoPos, nil, "", withoutParameterNames(v.Type())))
		}
		return types.NewTuple(variables...)
	}
	return types.NewSignatureType(nil, nil, nil, unnamed(s.Params()), unnamed(s.Results()), s.Variadic())
}
