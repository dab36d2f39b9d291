package main

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoreflect"
)

type protocolLister struct{ entries []string }

func listProtocol(ctx context.Context, path string) ([]string, error) {
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{filepath.Dir(path)}})}
	files, err := compiler.Compile(ctx, filepath.Base(path))
	if err != nil {
		return nil, err
	}
	l, file := &protocolLister{}, files[0]
	l.listEnums(file.Enums())
	l.listMessages(file.Messages())
	for i := range file.Services().Len() {
		methods := file.Services().Get(i).Methods()
		for j := range methods.Len() {
			m := methods.Get(j)
			l.add("rpc %s(%s) %s", m.FullName(), streamed(m.Input(), m.IsStreamingClient()), streamed(m.Output(), m.IsStreamingServer()))
		}
	}
	return l.entries, nil
}

func (l *protocolLister) add(format string, args ...any) {
	l.entries = append(l.entries, "proto "+fmt.Sprintf(format, args...))
}

func streamed(message protoreflect.MessageDescriptor, stream bool) string {
	if stream {
		return "stream " + string(message.Name())
	}
	return string(message.Name())
}

func (l *protocolLister) listEnums(enums protoreflect.EnumDescriptors) {
	for i := range enums.Len() {
		values := enums.Get(i).Values()
		for j := range values.Len() {
			l.add("enum %s %s = %d", enums.Get(i).FullName(), values.Get(j).Name(), values.Get(j).Number())
		}
	}
}

func (l *protocolLister) listMessages(messages protoreflect.MessageDescriptors) {
	for i := range messages.Len() {
		message := messages.Get(i)
		l.add("message %s", message.FullName())
		for j := range message.Fields().Len() {
			field := message.Fields().Get(j)
			l.add("field %s = %d %s", field.FullName(), field.Number(), fieldType(field))
		}
		l.listEnums(message.Enums())
		l.listMessages(message.Messages())
	}
}

func fieldType(field protoreflect.FieldDescriptor) string {
	name := field.Kind().String()
	if field.Message() != nil {
		name = string(field.Message().Name())
	} else if field.Enum() != nil {
		name = string(field.Enum().Name())
	}
	switch {
	case field.Cardinality() == protoreflect.Repeated:
		return "repeated " + name
	case field.HasOptionalKeyword():
		return "optional " + name
	case field.ContainingOneof() != nil:
		return fmt.Sprintf("%s in oneof %s", name, field.ContainingOneof().Name())
	}
	return name
}
