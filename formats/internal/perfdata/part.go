package perfdata

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/symbolmap"
)

// blockSize stays within a core's cache, and well above the size of a record.
const blockSize = 128 << 10

// afterPayload is the size of the block that follows the payload of a record.
const afterPayload = 8 << 10

// part is a series of records: the data of a file, a stream, or a file of a --threads directory.
type part struct {
	// r is nil until path is opened.
	r    io.Reader
	path string
	// start is its offset in the file, for messages. size is zero if it is not known.
	start, size uint64
	// whole is the file, if the part can be read at any offset of it.
	whole io.ReaderAt

	file     *os.File
	counted  *fileio.CountingReader
	inflater *inflater
	// rest is the start of a record that the last block cut.
	rest []byte
	// toSkip is what is left of a payload that follows its record.
	toSkip uint64
	// receive, if it is set, takes that.
	receive func(r io.Reader, n uint64) (uint64, error)
	// rewound says that the end of the last block is to be read again, through the inflater.
	rewound bool
	// skipped says that it has had a payload, after which blocks start where no one can foresee.
	skipped bool
	// ahead are blocks that were copied before their turn, and claimed is the end of the last that was begun.
	ahead   []copied
	claimed uint64
}

// brokenEnd is the error of records that stop making sense, as they do where perf was killed.
type brokenEnd struct {
	error
	bytes uint64 // that cannot be used
	// inner says that the file is whole, and only what it inflates to ends early.
	inner bool
}

func (p *part) open() error {
	if p.r == nil {
		f, err := os.Open(p.path)
		if err != nil {
			return fileio.Cause(err)
		}
		p.file, p.r = f, io.LimitReader(f, int64(p.size))
	}
	p.counted = &fileio.CountingReader{Reader: p.r}
	p.r = p.counted
	return nil
}

func (p *part) close() {
	if p.file != nil {
		p.file.Close()
	}
	if p.inflater != nil {
		p.inflater.close()
	}
	p.r, p.inflater, p.rest, p.ahead = nil, nil, nil, nil
}

func (p *part) consumed() uint64 {
	if p.counted == nil {
		return 0
	}
	return p.counted.Count
}

// fill reads the next block, and reports whether more may follow.
func (p *part) fill(b *block, spare *buffers) (more bool, err error) {
	if p.counted == nil {
		if err := p.open(); err != nil {
			return false, err
		}
	}
	size := blockSize
	if p.rewound = false; p.toSkip > 0 {
		// Another payload is likely to follow soon, which need not be read either.
		size, p.skipped = afterPayload, true
		if err := p.passPayload(); err != nil {
			return false, err
		}
	}
	if more = p.takeCopied(b); !more {
		b.buffer = spare.take()
		data := b.buffer[headroom-len(p.rest):]
		kept := copy(data, p.rest)
		var n int
		n, err = readFull(p.r, data[kept:kept+size])
		b.data, p.rest, more = data[:kept+n], p.rest[:0], n == size
	}
	if b.origin = (extent{size: len(b.data)}); p.whole != nil && p.inflater == nil {
		b.origin.file, b.origin.offset = p.whole, p.start+p.consumed()-uint64(len(b.data))
	}
	return more, err
}

func (p *part) passPayload() (err error) {
	var passed uint64
	switch {
	case p.receive != nil:
		passed, err = p.receive(p.r, p.toSkip)
	case p.whole != nil && p.inflater == nil:
		passed = min(p.toSkip, p.size-p.consumed())
		p.skip(passed)
	default:
		passed, err = pass(io.Discard, p.r, p.toSkip)
	}
	p.toSkip -= passed
	return err
}

// pass copies n bytes, or fewer if r ends.
func pass(to io.Writer, r io.Reader, n uint64) (uint64, error) {
	passed, err := io.Copy(to, io.LimitReader(r, int64(min(n, 1<<62))))
	return uint64(passed), fileio.Cause(err)
}

// inflateFrom puts an inflater before all that is left, which starts with rest.
func (p *part) inflateFrom(rest []byte, order byteOrder, keepTraces bool) (err error) {
	if p.inflater != nil {
		return damaged(errors.New("a compressed record holds another"))
	}
	p.inflater, err = newInflater(io.MultiReader(bytes.NewReader(bytes.Clone(rest)), p.r), order, keepTraces)
	p.r, p.rewound = p.inflater, true
	return err
}

// impossibleSize describes a record that starts some bytes before the end of what has been read.
func (p *part) impossibleSize(before, size int) error {
	if p.inflater != nil {
		return damaged(fmt.Errorf("a compressed record has the impossible size %d", size))
	}
	at := p.consumed() - uint64(before)
	return brokenEnd{
		error: damaged(fmt.Errorf("the record at byte %d has the impossible size %d", p.start+at, size)),
		bytes: max(p.size, at) - at,
	}
}

// checkEnd makes sure that the part ended where a record does.
func (p *part) checkEnd(order byteOrder) error {
	present, missing := uint64(len(p.rest)), p.toSkip
	switch {
	case p.consumed() < p.size:
		return fmt.Errorf("it shrank from %d bytes to %d while it was read; run again when nothing writes to it", p.start+p.size, p.start+p.consumed())
	case p.inflater != nil:
		if present, missing = p.inflater.outerPresent, p.inflater.outerMissing; missing == 0 && p.inflater.innerPresent > 0 {
			return brokenEnd{error: errors.New("its last compressed record is cut short"), bytes: p.inflater.innerPresent, inner: true}
		}
	case present >= recordHeaderSize:
		missing = uint64(order.sizeOf(p.rest)) - present
	case present > 0:
		missing = recordHeaderSize - present
	}
	if missing == 0 {
		return nil
	}
	end := p.start + p.consumed()
	return brokenEnd{error: cutShort(end, symbolmap.Add(end, missing)), bytes: present}
}
