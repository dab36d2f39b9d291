// Package spe decodes the records of Arm's Statistical Profiling Extension, each of which describes one sampled operation.
//
// The packets are those of the chapter "Statistical Profiling Extension Sample Record Specification" of the Arm architecture's manual.
package spe

import (
	"encoding/binary"
	"math/bits"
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

// The headers of packets. Bits 4 and 5 give the size of the payload, if there is one.
const (
	padding   = 0x00
	end       = 0x01
	extension = 0x20 // to 0x23: the upper bits of the next header's index
	events8   = 0x42
	events16  = 0x52
	events32  = 0x62
	events64  = 0x72
	other     = 0x48
	memory    = 0x49
	branch    = 0x4a
	threadEL1 = 0x64
	threadEL2 = 0x65
	timestamp = 0x71
	pc        = 0xb0
	target    = 0xb1
	// firstSized is the lowest header that has a payload.
	firstSized = 0x40
)

// MaxRecordSize is twice the largest that the architecture allows.
const MaxRecordSize = 4096

// Next decodes the first record of data into r, and returns what follows it. If data holds no whole record,
// it returns what is left without its padding, and false. So a trace gives the same records however it is cut.
func Next(data []byte, r *Record) (rest []byte, found bool) {
	for len(data) > 0 && data[0] == padding {
		data = data[min(len(data), 1+zeros(word(data[1:]))):]
	}
	*r = Record{Thread: NoThread}
	packets, at := data[:min(len(data), MaxRecordSize)], 0
	var hasPC, hasEvents, hasHost, ended bool
	for at < len(packets) && !ended {
		payload := word(packets[at+1:])
		// Each common case has its size as a constant, so that the processor can run ahead.
		switch header := packets[at]; header {
		case padding:
			at += 1 + zeros(payload)
		case pc:
			if hasPC { // the record before was cut
				r.Damaged = true
				return data[at:], true
			}
			r.PC, hasPC, at = address(payload), true, at+9
		case target:
			r.Target, at = address(payload), at+9
		case other, memory, branch:
			r.isBranch, r.subclass, at = header == branch, uint8(payload), at+2
		case events16:
			r.events, hasEvents, at = uint8(payload), true, at+3
		case events8, events32, events64:
			r.events, hasEvents, at = uint8(payload), true, at+sizeOf(header)
		case threadEL1, threadEL2:
			// With both, the kernel runs at EL2 and the other is a guest's.
			if !hasHost {
				r.Thread, hasHost = int64(uint32(payload)), header == threadEL2
			}
			at += 5
		case timestamp:
			r.Ticks, ended, at = payload, true, at+9
		case end:
			ended, at = true, at+1
		case extension:
			at++ // the long form of an index that has a short one too
		case extension + 1, extension + 2, extension + 3:
			if at++; uint8(payload) >= firstSized {
				at += sizeOf(uint8(payload))
			}
		default:
			if header >= firstSized {
				at += sizeOf(header)
			} else {
				r.Damaged, at = true, at+1
			}
		}
	}
	switch {
	case ended && at <= len(packets):
		r.Damaged = r.Damaged || !hasPC || !hasEvents
		return data[at:], true
	case len(packets) == MaxRecordSize:
		r.Damaged = true
		return data[MaxRecordSize:], true
	}
	return data, false
}

func sizeOf(header byte) int { return 1 + 1<<(header>>4&3) }

// zeros counts the bytes of padding that a word starts with.
func zeros(word uint64) int { return bits.TrailingZeros64(word) / 8 }

// word reads eight bytes, as if data went on with zeros.
func word(data []byte) (value uint64) {
	if len(data) >= 8 {
		return binary.LittleEndian.Uint64(data)
	}
	for i, b := range data {
		value |= uint64(b) << (8 * i)
	}
	return value
}

// address restores the top byte, in whose place the packet has the exception level.
func address(payload uint64) uint64 {
	const topByte, level, upperHalf = 0xff << 56, 3 << 61, 1 << 55
	if payload&(level|upperHalf) != 0 {
		return payload | topByte
	}
	return payload &^ topByte
}
