package main

import (
	"bytes"
	"testing"

	"github.com/profconv/profconv/internal/testenv"
)

func TestGeneratedCodeIsCurrent(t *testing.T) {
	code, err := generate(testenv.Path("plugins"))
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(code, testenv.ReadFile(t, testenv.Path("internal", "pluginpb", "plugin.pb.go"))) {
		t.Error("plugin.pb.go does not match plugin.proto; run go generate ./internal/pluginpb")
	}
}
