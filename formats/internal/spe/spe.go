// Package spe decodes the records of Arm's Statistical Profiling Extension, each of which describes one sampled operation.
//
// The packets are those of the chapter "Statistical Profiling Extension Sample Record Specification" of the Arm architecture's manual.
package spe

import (
	"bytes"
	"encoding/binary"
)

// Record is what matters of a sample record.
type Record struct {
	// PC is the operation's address, and Target where a branch led, or zero.
	PC, Target uint64
	// Ticks is the value of the generic timer, or zero.
	Ticks uint64
	// Thread is the id that Linux keeps in the context register, or [NoThread].
	Thread int64
	// Damaged says that the record is cut or holds what is no packet. Then the rest means nothing.
	Damaged bool

	isBranch         bool
	subclass, events uint8
}

// NoThread is the Thread of a record without a context packet.
const NoThread = -1

// Retired reports whether the operation took effect, and was not only run by mistaken speculation.
func (r *Record) Retired() bool { return r.events&(1<<1) != 0 }

// IsBranch reports whether the operation is a jump, call or return, taken or not.
func (r *Record) IsBranch() bool { return r.isBranch }

// NotTaken reports whether a branch fell through, which only a conditional one can.
func (r *Record) NotTaken() bool { return r.events&(1<<6) != 0 && r.subclass&1 != 0 }

// Mispredicted reports whether the processor guessed a branch wrongly.
func (r *Record) Mispredicted() bool { return r.events&(1<<7) != 0 }

// Decoder finds records. A processor lays them out in only a few ways, so it remembers where the packets of the last
// ones lay, and then only compares headers, several times faster than it follows them: see BenchmarkNext. The zero value is ready to use.
type Decoder struct {
	known  [8]layout
	oldest int
}

// Next decodes the first record of data into r, and returns what follows it. If data holds no whole record,
// it returns what is left without its padding, and false. So a trace gives the same records however it is cut.
func (d *Decoder) Next(data []byte, r *Record) (rest []byte, found bool) {
	if len(data) > 0 && data[0] == padding {
		data = skipPadding(data)
	}
	if len(data) >= len(view{}) {
		v := (*view)(data)
		for i := range d.known {
			if l := &d.known[i]; l.fits(v) {
				l.extract(v, r)
				return data[l.size:], true
			}
		}
	}
	var l layout
	size := l.follow(data, r)
	if size > 0 && size <= maxLayoutSize && !r.Damaged {
		d.known[d.oldest], d.oldest = l, (d.oldest+1)%len(d.known)
	}
	return data[size:], size > 0
}

func skipPadding(data []byte) []byte {
	for len(data) >= 8 && binary.LittleEndian.Uint64(data) == 0 {
		data = data[8:]
	}
	return bytes.TrimLeft(data, "\x00")
}

// address restores the top byte, in whose place the packet has the exception level.
func address(payload uint64) uint64 {
	const topByte, level, upperHalf = 0xff << 56, 3 << 61, 1 << 55
	if payload&(level|upperHalf) != 0 {
		return payload | topByte
	}
	return payload &^ topByte
}
