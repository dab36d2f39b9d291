//go:build !unix

package main

import "time"

// processTime is not known here. The benchmarks run on Linux.
func processTime() time.Duration { return 0 }
