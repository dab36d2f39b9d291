package perfdata

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/profconv/profconv/internal/inflate"
)

// inflater undoes perf record -z: it yields whole records, none of them compressed.
//
// The compressed records are pieces of one zstd stream that never ends, and the records in that stream
// pay no heed to the pieces. Plain records between the pieces come out between whole inner ones.
type inflater struct {
	order byteOrder
	// keepTraces lets the records of a hardware trace through, with their payloads.
	keepTraces bool
	outer      *bufio.Reader
	decoder    io.ReadCloser
	inner      *bufio.Reader
	// piece is what the decoder has yet to take of the current compressed record.
	piece []byte
	ready bytes.Buffer
	// outerErr is why there are no more pieces.
	outerErr         error
	ended            bool
	packed, unpacked uint64
	// These describe a last record that is not whole.
	outerPresent, outerMissing, innerPresent uint64
}

// ratioAllowance widens the usual limit: the stack dumps of --call-graph dwarf hardly differ from one sample to the next.
const ratioAllowance = 10

func newInflater(r io.Reader, order byteOrder, keepTraces bool) (*inflater, error) {
	z := &inflater{order: order, keepTraces: keepTraces, outer: bufio.NewReaderSize(r, 2*maxRecordSize)}
	var err error
	if z.decoder, err = inflate.NewZstdReader(pieces{z}); err != nil {
		return nil, err
	}
	z.inner = bufio.NewReaderSize(z.decoder, 2*maxRecordSize)
	return z, nil
}

func (z *inflater) close() { z.decoder.Close() }

func (z *inflater) Read(p []byte) (int, error) {
	for z.ready.Len() < len(p) && !z.ended {
		if err := z.inflateRecord(); err != nil {
			return 0, err
		}
	}
	return z.ready.Read(p)
}

// peekRecord returns the next record of r, or as much as there is and the size that it should have.
func (z *inflater) peekRecord(r *bufio.Reader) (record []byte, size int, err error) {
	if record, err = r.Peek(recordHeaderSize); err != nil {
		return record, recordHeaderSize, err
	}
	if size = z.order.sizeOf(record); size < recordHeaderSize {
		return nil, size, fmt.Errorf("a record has the impossible size %d", size)
	}
	record, err = r.Peek(size)
	return record, size, err
}

func (z *inflater) inflateRecord() error {
	record, size, err := z.peekRecord(z.inner)
	switch {
	case err == nil:
	case z.outerErr != nil && z.outerErr != io.EOF:
		return z.outerErr
	case z.outerErr == io.EOF && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)):
		z.ended, z.innerPresent = true, uint64(len(record))
		return nil
	default:
		return damaged(fmt.Errorf("its compressed records are damaged (%w)", err))
	}
	if z.unpacked += uint64(size); z.unpacked > ratioAllowance*inflate.Limit(z.packed) {
		return fmt.Errorf("%d bytes of its compressed records inflate beyond the limit of %d; record again without -z",
			z.packed, ratioAllowance*inflate.Limit(z.packed))
	}
	z.ready.Write(record)
	_, err = z.inner.Discard(size)
	return err
}

// pieces is the zstd stream.
type pieces struct{ *inflater }

func (z pieces) Read(p []byte) (int, error) {
	for len(z.piece) == 0 {
		if z.outerErr != nil {
			return 0, z.outerErr
		}
		z.outerErr = z.readOuter()
	}
	n := copy(p, z.piece)
	z.piece = z.piece[n:]
	return n, nil
}

// readOuter takes one record of the file. A piece stays valid until it is called again.
func (z *inflater) readOuter() error {
	record, size, err := z.peekRecord(z.outer)
	switch {
	case err == io.EOF && len(record) > 0:
		z.outerPresent, z.outerMissing = uint64(len(record)), uint64(size-len(record))
		return err
	case size < recordHeaderSize:
		return damaged(err)
	case err != nil:
		return err
	}
	if _, err := z.outer.Discard(size); err != nil {
		return err
	}
	c := z.order.cursor("a compressed record", record[recordHeaderSize:])
	switch z.order.kindOf(record) {
	case recordCompressed:
		z.piece = c.Rest()
	case recordCompressed2:
		if z.piece = c.Bytes(c.U64()); c.Err() != nil {
			return damaged(c.Err())
		}
	case recordTracingData, recordAuxtrace:
		payload, to := z.order.payloadOf(record), io.Discard
		if z.keepTraces && z.order.kindOf(record) == recordAuxtrace {
			z.ready.Write(record)
			to = &z.ready
		}
		passed, err := pass(to, z.outer, payload)
		z.outerMissing = payload - passed
		return err
	default:
		z.ready.Write(record)
	}
	z.packed += uint64(len(z.piece))
	return nil
}
