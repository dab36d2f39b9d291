// Profconv turns what a program did into the profile that a compiler wants.
package main

import (
	"os"

	"github.com/profconv/profconv/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
