package perfscript

import (
	"errors"

	"github.com/profconv/profconv/formats/internal/perfcount"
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

func (p *parser) leafIsOffset(leaf uint64) bool {
	s := &p.sample
	if len(p.tasks.byPath) == 0 {
		return isShiftedTarget(leaf, s.Branches)
	}
	if _, _, mapped := s.Space.Find(leaf); !mapped {
		return leaf != 0 && leaf < p.tasks.largestOffset
	}
	if len(s.Branches) == 0 || s.Branches[0].To == leaf {
		return false
	}
	_, offset, mapped := s.Space.Find(s.Branches[0].To)
	return mapped && offset == leaf
}

// isShiftedTarget reports whether a leaf is the newest branch's target, less the address of a non-PIE or more.
func isShiftedTarget(leaf uint64, branches []perfcount.Branch) bool {
	const page, lowestBase = 1 << 12, 1 << 21
	return len(branches) > 0 && branches[0].To > leaf && branches[0].To-leaf >= lowestBase && (branches[0].To-leaf)%page == 0 && leaf < lowestBase
}
