package perfscript

import (
	"bytes"
	"errors"
)

// Some versions of perf, 6.1 among them, print a frame of user space as an offset in its file, and
// not as an address. Nothing marks that, so it has to be seen from frames that fit only as offsets.

var errOffsetFrames = errors.New("its frames are offsets in files that it does not name; run perf script with dso among the fields of -F, or give perf.data itself")

// placeFrames makes addresses of the frames of the current sample, or removes them if it cannot.
func (p *parser) placeFrames() error {
	s := &p.sample
	p.offsetFrames = p.offsetFrames || p.framesAreOffsets()
	switch {
	case !p.offsetFrames:
	case p.files[0] != "" && len(p.tasks.byPath) > 0:
		for i, offset := range s.Frames {
			if address, found := p.tasks.addressOf(s.Space, p.files[i], offset); found {
				s.Frames[i] = address
			}
		}
	case p.hasBranches:
		s.Frames = s.Frames[:0]
		p.droppedStacks++
	default:
		return p.lines.Errorf("%w", errOffsetFrames)
	}
	return nil
}

func (p *parser) framesAreOffsets() bool {
	s, leafSeen := &p.sample, false
	for i, frame := range s.Frames {
		if int64(frame) < 0 {
			continue // the kernel's are always addresses
		}
		if p.files[i] != "" {
			if path, _, _ := s.Space.Find(frame); path != p.files[i] {
				if _, found := p.tasks.addressOf(s.Space, p.files[i], frame); found {
					return true
				}
			}
		}
		// Only the innermost frame is sure to be code. Unwinding makes up any number.
		if !leafSeen && p.leafIsOffset(frame) {
			return true
		}
		if leafSeen = true; p.files[i] == "" {
			break
		}
	}
	return false
}

// leafIsOffset also looks at the newest branch, whose target the leaf most often is.
func (p *parser) leafIsOffset(leaf uint64) bool {
	const page, lowestBase = 1 << 12, 1 << 21 // of a binary that is not position-independent
	space, target := p.sample.Space, p.sample.Branches.NewestTarget()
	if len(p.tasks.byPath) == 0 {
		return leaf < lowestBase && target >= leaf+lowestBase && (target-leaf)%page == 0
	}
	if _, _, mapped := space.Find(leaf); !mapped {
		return leaf != 0 && leaf < p.tasks.largestOffset
	}
	_, offset, mapped := space.Find(target)
	return mapped && offset == leaf && target != leaf
}

// parseFrame reads a line of a call stack: address [symbol] [(dso)].
func parseFrame(line []byte) (address uint64, dso []byte, ok bool) {
	word, rest := cutWord(line)
	if address, ok = parseHex(word); !ok || !bytes.HasSuffix(rest, []byte(")")) {
		return address, nil, ok
	}
	// Symbols and paths may both hold parentheses.
	for _, opening := range []string{" (/", " ([", " (inlined)"} {
		if i := bytes.Index(rest, []byte(opening)); i >= 0 {
			return address, rest[i+2 : len(rest)-1], true
		}
	}
	return address, nil, true
}
