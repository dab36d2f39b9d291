package perfscript

import (
	"bytes"
	"slices"

	"github.com/profconv/profconv/internal/textio"
)

// Some fields of perf script add nothing to a profile, and break a sample into further lines:
//
//	app 7 1.5: cycles:  401136 main+0x6 (/bin/app)
//	  app.c:61 ABI:2  AX:0x5  0x401130/0x401136/P/-/-/0/  insn: 89 f8     srcline, and the fields that follow it
//		main+6:                                                           brstackinsn
//		0000000000401136	insn: 89 f8
//	|61     state = step(state);                                          srccode

// isListing recognises the lines of srccode and brstackinsn, which may hold any text.
func isListing(line []byte) bool {
	const addressEnd = 1 + 16
	switch line[0] {
	case '|':
		number, _ := cutWord(line[1:])
		return textio.IsDecimal(number)
	case '\t':
		if len(line) > addressEnd && line[addressEnd] == '\t' {
			if _, isAddress := parseHex(line[1:addressEnd]); isAddress {
				return true
			}
		}
		if first, _ := cutWord(line); isHex(first) {
			return false
		}
		label, _, _ := bytes.Cut(line[1:], []byte("\t"))
		return bytes.HasSuffix(label, []byte(":")) && parseHeading(label).isWeak() || slices.ContainsFunc(listingRemarks, func(remark string) bool {
			return bytes.HasPrefix(label, []byte(remark))
		})
	}
	return false
}

var listingRemarks = []string{"... not reaching sample", "mismatch of LBR data", "cannot resolve ", "cannot fetch code", "block ", "brstack does not reach"}

func isHex(word []byte) bool {
	_, ok := parseHex(word)
	return ok
}

// isLocation recognises the end of a srcline: FILE:LINE, or without debug information SYMBOL+OFFSET or DSO[ADDRESS].
func isLocation(word []byte) bool {
	if inside, closed := bytes.CutSuffix(word, []byte("]")); closed {
		at := bytes.LastIndexByte(inside, '[')
		return at > 0 && isHex(inside[at+1:])
	}
	at := bytes.LastIndexAny(word, ":+")
	return at >= 0 && textio.IsDecimal(word[at+1:])
}

// startsTail recognises the first word of the fields that follow the sampled instruction: registers, the instruction's bytes,
// or the target of a branch.
func startsTail(word []byte) bool {
	name, value, found := bytes.Cut(word, []byte(":"))
	switch string(name) {
	case "ABI", "ilen", "insn", "IPC":
		return found
	case "=>":
		return true
	}
	return bytes.HasPrefix(value, []byte("0x"))
}

// isStackTail recognises the line below a call stack that has phys_addr or the sizes of pages.
func isStackTail(line []byte) bool {
	word, rest := cutWord(line)
	size := bytes.TrimRight(word, "BKMGT")
	return len(line)-len(rest) == ipWidth-1 && textio.IsBlank(line[0]) && isHex(word) || string(word) == "N/A" || len(size) == len(word)-1 && textio.IsDecimal(size)
}

// continues reports whether a line, up to any branches, only goes on with the sample at hand.
func (p *parser) continues(h heading, text []byte) bool {
	switch {
	case h.words == 0 && h.hasTail:
		return true
	case !p.located || !h.isWeak():
		return false
	case !h.hasLocation:
		return len(p.sample.Frames) > 0 && !p.loose && isStackTail(text)
	}
	last := len(p.sample.Frames) - 1
	if last >= 0 && bytes.HasSuffix(text, []byte(" (inlined)")) {
		p.files[last], p.inlined = "inlined", true
	}
	return true
}
