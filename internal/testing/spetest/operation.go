// Package spetest makes up Arm SPE traces, for tests and benchmarks on machines that cannot record one.
package spetest

import "encoding/binary"

// Kind is what an operation does.
type Kind uint8

// The kinds.
const (
	Other Kind = iota
	Load
	Jump
	Conditional
	Indirect
)

// Operation is what one record describes.
type Operation struct {
	PC, Target uint64
	Kind       Kind
	// Squashed says that it never retired.
	NotTaken, Mispredicted, Squashed bool
}

// RecordSize is that to which records are padded, as on Neoverse cores.
const RecordSize = 64

var order = binary.LittleEndian

// Append adds the operation's record to a trace. A thread or ticks of zero are left out.
func (o Operation) Append(trace []byte, thread uint32, ticks uint64) []byte {
	end := len(trace) + RecordSize
	trace = appendAddress(trace, 0, o.PC)
	if thread != 0 {
		trace = order.AppendUint32(append(trace, 0x65), thread)
	}
	trace = append(trace, [...][]byte{Other: {0x48, 0}, Load: {0x49, 0}, Jump: {0x4a, 0}, Conditional: {0x4a, 1}, Indirect: {0x4a, 2}}[o.Kind]...)
	events := bit(!o.Squashed, 1) | bit(o.NotTaken, 6) | bit(o.Mispredicted, 7)
	// The events, and the latencies until it issued and in all.
	trace = append(trace, 0x52, events, 0, 0x99, 3, 0, 0x98, 11, 0)
	switch o.Kind {
	case Other:
	case Load:
		trace = append(order.AppendUint64(append(trace, 0xb2), 0xffff_7100_6401), 0x43, 0)
	default:
		trace = appendAddress(trace, 1, o.Target)
	}
	if ticks == 0 {
		return append(append(trace, make([]byte, end-1-len(trace))...), 0x01)
	}
	return order.AppendUint64(append(append(trace, make([]byte, end-9-len(trace))...), 0x71), ticks)
}

func bit(set bool, position int) byte {
	if set {
		return 1 << position
	}
	return 0
}

// appendAddress takes the upper half of memory for a kernel at EL2.
func appendAddress(trace []byte, index byte, address uint64) []byte {
	const notSecure, el2 = 1 << 63, 2 << 61
	payload := address&(1<<56-1) | notSecure
	if int64(address) < 0 {
		payload |= el2
	}
	return order.AppendUint64(append(trace, 0xb0|index), payload)
}
