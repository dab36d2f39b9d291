package main

import (
	"bytes"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func TestGeneratedCodeIsCurrent(t *testing.T) {
	files, err := generate(testenv.Path())
	if err != nil {
		t.Fatal(err)
	}
	for path, code := range files {
		if !bytes.Equal(code, testenv.ReadFile(t, path)) {
			t.Errorf("%s does not match plugin.proto; run go generate ./internal/protocol/pluginpb", path)
		}
	}
}
