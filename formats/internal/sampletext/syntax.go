package sampletext

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/profconv/profconv/formats/internal/sample"
	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/symbolmap"
)

// parseNumber is several times faster than strconv: see BenchmarkParseNumber.
func parseNumber(digits []byte) (n uint64, ok bool) {
	for _, digit := range digits {
		overflow, tens := bits.Mul64(n, 10)
		n = tens + uint64(digit-'0')
		if !isDigit(digit) || overflow != 0 || n < tens {
			return 0, false
		}
	}
	return n, len(digits) > 0
}

func isDigit(b byte) bool { return b-'0' <= 9 }

// cutCount splits NAME:COUNT. The name may hold colons.
func cutCount(text []byte) (name []byte, count uint64, ok bool) {
	colon := bytes.LastIndexByte(text, ':')
	if colon <= 0 {
		return nil, 0, false
	}
	count, ok = parseNumber(text[colon+1:])
	return text[:colon], count, ok
}

// parseHeader splits NAME:TOTAL:HEAD.
func parseHeader(line []byte) (name []byte, total, head uint64, ok bool) {
	if name, head, ok = cutCount(line); ok {
		name, total, ok = cutCount(name)
	}
	return name, total, head, ok
}

// parsePosition reads OFFSET or OFFSET.DISCRIMINATOR.
func parsePosition(text []byte) (symbolmap.Position, bool) {
	first, second, dotted := bytes.Cut(text, []byte("."))
	offset, ok := parseNumber(first)
	var discriminator uint64
	if ok && dotted {
		discriminator, ok = parseNumber(second)
	}
	return symbolmap.Position{Offset: uint32(offset), Discriminator: uint32(discriminator)},
		ok && offset <= sample.MaxOffset && discriminator <= math.MaxUint32
}

// cutTarget takes the first NAME:COUNT off a list. A name may hold colons and spaces,
// so it runs to the first word that ends in a colon and digits.
func cutTarget(list []byte) (name []byte, count uint64, rest []byte, ok bool) {
	for rest = list; len(rest) > 0; {
		start := len(list) - len(rest)
		var word []byte
		word, rest = textio.CutWord(rest)
		if endsInCount(word) {
			name, count, ok = cutCount(list[:start+len(word)])
			return name, count, rest, ok
		}
	}
	return nil, 0, nil, false
}

func endsInCount(word []byte) bool {
	colon := bytes.LastIndexByte(word, ':')
	return colon >= 0 && textio.IsDecimal(word[colon+1:])
}
