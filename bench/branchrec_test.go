package main

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/profconv/profconv/internal/testing/testenv"
)

func TestSteadyRecordingIgnoresTheEnvironment(t *testing.T) {
	dir := testenv.Sources(t)
	testenv.Shell(t, dir, "gcc -O2 app.c work.c -o app", "gcc")
	sampled := func() []byte {
		testenv.RecordBranches(t, dir, "./app")
		return testenv.Run(t, dir, "perf", "script", "-F", "ip", "--dsos", "app")
	}
	first := sampled()
	for i := range 50 {
		t.Setenv(fmt.Sprint("PADDING", i), strings.Repeat("x", i))
	}
	if second := sampled(); !bytes.Equal(first, second) || len(first) < 1000 {
		t.Errorf("the samples differ, or are too few:\n%.200s\n%.200s", first, second)
	}
}
