package perfdata

import (
	"errors"
	"io"
	"runtime"
	"slices"

	"github.com/profconv/profconv/internal/fileio"
)

// Copying from the system's cache is a third of reading a file, and a fresh page costs ten times as much as copying into it.
// So goroutines copy blocks before their turn, and a block that has to wait lets go of its bytes, to read them again.

// headroom takes the start of a record that the block before has cut.
const headroom = maxRecordSize + 1

// extent is bytes of a file.
type extent struct {
	file   io.ReaderAt
	offset uint64
	size   int
}

// copied is a block of a file in a buffer, after the headroom.
type copied struct {
	extent
	buffer []byte
}

// inPlace reports whether what follows is records that can be read at any offset.
func (p *part) inPlace() bool { return p.whole != nil && p.inflater == nil && p.toSkip == 0 }

// claim returns the block that is to be copied next, unless the one that is needed next is there already.
func (p *part) claim(spare *buffers) (_ extent, found bool) {
	for len(p.ahead) > 0 && p.ahead[0].offset < p.start+p.consumed() {
		spare.put(p.ahead[0].buffer)
		p.ahead = slices.Delete(p.ahead, 0, 1)
	}
	at := max(p.claimed, p.consumed())
	if !p.inPlace() || p.skipped || len(p.ahead) > 0 || p.size-at <= blockSize {
		return extent{}, false
	}
	p.claimed = at + blockSize
	return extent{p.whole, p.start + at, blockSize}, true
}

// takeCopied fills b with the next block, if that has been copied.
func (p *part) takeCopied(b *block) bool {
	i := slices.IndexFunc(p.ahead, func(c copied) bool { return c.offset == p.start+p.consumed() })
	if i < 0 || !p.inPlace() {
		return false
	}
	b.buffer = p.ahead[i].buffer
	b.data = b.buffer[headroom-len(p.rest):]
	copy(b.data, p.rest)
	p.ahead, p.rest = slices.Delete(p.ahead, i, i+1), p.rest[:0]
	p.skip(blockSize)
	return true
}

// skip moves on in a part that can be read at any offset.
func (p *part) skip(n uint64) {
	p.counted.Count += n
	p.counted.Reader = io.NewSectionReader(p.whole, int64(p.start+p.consumed()), int64(p.size-p.consumed()))
}

// copyAhead lets go of the lock while it copies. A failure is left for the reading in turn to meet.
func (s *scanner) copyAhead() {
	if s.stopped || len(s.parts) == 0 || s.ripe() {
		return
	}
	p := &s.parts[0]
	next, found := p.claim(&s.buffers)
	if !found {
		return
	}
	buffer := s.buffers.take()
	s.lock.Unlock()
	_, err := next.read(buffer)
	// A block is counted three times as fast by the core that has copied it.
	s.lockWhen(func() bool { return s.stopped || !p.inPlace() || p.start+p.consumed() >= next.offset })
	if err == nil {
		p.ahead = append(p.ahead, copied{next, buffer})
	}
}

// lockWhen takes the lock, if it can soon, at a moment when ready holds. Going to sleep would take longer than a whole block.
func (s *scanner) lockWhen(ready func() bool) {
	const patience = 500
	for range patience {
		if s.lock.TryLock() {
			if ready() {
				return
			}
			s.lock.Unlock()
		}
		runtime.Gosched()
	}
	s.lock.Lock()
}

var errShrank = errors.New("it shrank while it was read; run again when nothing writes to it")

// read fills the end of a buffer.
func (e extent) read(buffer []byte) ([]byte, error) {
	data := buffer[len(buffer)-e.size:]
	if n, err := e.file.ReadAt(data, int64(e.offset)); n == len(data) {
		return data, nil
	} else if err != io.EOF {
		return nil, fileio.Cause(err)
	}
	return nil, errShrank
}

// buffers are those that no block has.
type buffers [][]byte

func (b *buffers) put(buffer []byte) {
	*b = append(*b, buffer)
}

// take returns the one that was put last, which the core still has in its cache.
func (b *buffers) take() []byte {
	last := len(*b) - 1
	if last < 0 {
		return make([]byte, headroom+blockSize)
	}
	buffer := (*b)[last]
	*b = (*b)[:last]
	return buffer
}
