// Hot has one call of each kind that profile-guided optimization acts on.
//
//	hot ROUNDS [CPU-PROFILE HEAP-PROFILE]
package main

import (
	"os"
	"runtime/pprof"
	"strconv"
)

type shape interface{ area(scale uint64) uint64 }

type square struct{ side uint64 }

func (s square) area(scale uint64) uint64 { return s.side*s.side%(scale|1) + scale%(s.side|1) }

// mix is too large to be inlined without a profile, and has no frame.
func mix(x uint64) uint64 {
	x ^= x>>33 + x<<7*0x9e3779b97f4a7c15
	x ^= x>>29 + x<<9*0xbf58476d1ce4e5b9
	x ^= x>>31 + x<<5*0x94d049bb133111eb
	x ^= x>>27 + x<<3*0xff51afd7ed558ccd
	x ^= x>>23 + x<<11*0xc4ceb9fe1a85ec53
	x ^= x>>19 + x<<13*0x2545f4914f6cdd1d
	x ^= x>>17 + x<<15*0xd6e8feb86659fd93
	x ^= x>>13 + x<<17*0xa0761d6478bd642f
	return x
}

// step is always inlined.
func step(x uint64) uint64 {
	return mix(x) + 1
}

//go:noinline
func fold[T ~uint64](x T) T {
	return x%1000003 + x/(x>>40|1)
}

//go:noinline
func run(s shape, rounds int) (sum uint64) {
	for range rounds {
		sum = step(sum)
		sum += s.area(sum)
		sum ^= fold(sum)
	}
	return sum
}

var kept [][]byte

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	if len(os.Args) > 3 {
		cpu, _ := os.Create(os.Args[2])
		pprof.StartCPUProfile(cpu)
		defer pprof.StopCPUProfile()
		kept = append(kept, make([]byte, 8<<20))
		heap, _ := os.Create(os.Args[3])
		defer pprof.WriteHeapProfile(heap)
	}
	println(run(square{uint64(rounds)}, rounds))
}
