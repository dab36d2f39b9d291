// Generate compiles plugin.proto to Go with no protoc. Its arguments are the folder of plugin.proto and the output.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"
)

const source = "plugin.proto"

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: generate FOLDER OUTPUT")
	}
	code, err := generate(os.Args[1])
	if err == nil {
		err = os.WriteFile(os.Args[2], code, 0o666)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func generate(folder string) ([]byte, error) {
	compiler := protocompile.Compiler{
		Resolver:       &protocompile.SourceResolver{ImportPaths: []string{folder}},
		SourceInfoMode: protocompile.SourceInfoStandard,
	}
	files, err := compiler.Compile(context.Background(), source)
	if err != nil {
		return nil, err
	}
	file := protodesc.ToFileDescriptorProto(files[0])
	// A program's descriptors share one namespace, where a bare plugin.proto would soon collide.
	file.Name = new("profconv/plugins/" + source)
	generator, err := protogen.Options{}.New(&pluginpb.CodeGeneratorRequest{
		FileToGenerate: []string{file.GetName()},
		ProtoFile:      []*descriptorpb.FileDescriptorProto{file},
	})
	if err != nil {
		return nil, err
	}
	code, err := internal_gengo.GenerateFile(generator, generator.Files[0]).Content()
	if err != nil {
		return nil, fmt.Errorf("generating Go: %w", err)
	}
	return code, nil
}
