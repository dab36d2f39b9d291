// Package work has one hot call that only a profile inlines.
package work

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

// Run mixes a number again and again.
//
//go:noinline
func Run(rounds int) (sum uint64) {
	for range rounds {
		sum = mix(sum) + 1
	}
	return sum
}
