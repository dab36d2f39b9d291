package compat_test

import (
	"os"
	"testing"

	"github.com/profconv/profconv/internal/cli"
	"github.com/profconv/profconv/internal/cli/compat"
)

// TestMain makes the test binary the program, so that links of any name can start it.
func TestMain(m *testing.M) {
	if os.Getenv(compat.ActAsProgram) != "" {
		os.Exit(cli.Main(os.Args))
	}
	os.Exit(m.Run())
}
