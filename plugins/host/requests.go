package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/internal/protocol/wire"
	"github.com/profconv/profconv/plugins"
)

// describeInput makes a stream of a file whose name would mean another file in another process.
func describeInput(input plugins.Input) *pluginpb.Input {
	described := &pluginpb.Input{Name: []byte(input.Name), Weight: input.Weight}
	for _, private := range []string{"/dev/stdin", "/dev/fd/", "/proc/self/"} {
		if strings.HasPrefix(filepath.Clean(input.Path), private) {
			return described
		}
	}
	described.Path, described.Size = []byte(input.Path), uint64(input.Size)
	return described
}

// serve answers a request in the background: a pipe or a download may take long, and others need not wait.
func (c *call) serve(ctx context.Context, request *pluginpb.Request) error {
	find, read := request.GetFindBinary(), request.GetReadInput()
	switch {
	case request.GetCreateOutput() != nil:
		c.createOutput(request.Id, string(request.GetCreateOutput().Path))
		return nil
	case find == nil && read == nil:
		return c.violation(errors.New("a request is empty or of an unknown kind"))
	case read != nil && uint64(read.Input) >= uint64(len(c.inputs)):
		return c.violation(fmt.Errorf("it asks for the input %d of %d", read.Input, len(c.inputs)))
	}
	endExcuse := c.watch.excuse()
	go func() {
		reply := &pluginpb.Reply{Id: request.Id}
		reply.Failure = wire.EncodeError(parallel.Guard(func() (err error) {
			switch {
			case find != nil:
				reply.Binary, err = findBinary(ctx, c.env, find)
			case read.Close:
				c.handles.close(read.Handle)
			default:
				reply.Data, err = c.handles.read(read.Handle, c.inputs[read.Input])
			}
			return err
		}))
		endExcuse()
		// A failure to send also shows on the receiving side.
		_ = c.send(&pluginpb.FromHost{What: &pluginpb.FromHost_Reply{Reply: reply}})
	}()
	return nil
}

func (c *call) createOutput(id uint64, path string) {
	defer c.watch.excuse()()
	w, err := c.env.CreateOutput(path)
	if err == nil {
		c.further[id] = w
	}
	// A failure to send also shows on the receiving side.
	_ = c.send(&pluginpb.FromHost{What: &pluginpb.FromHost_Reply{Reply: &pluginpb.Reply{Id: id, Failure: wire.EncodeError(err)}}})
}

func findBinary(ctx context.Context, env *plugins.Env, query *pluginpb.FindBinary) (*pluginpb.FoundBinary, error) {
	found, err := env.FindBinary(ctx, plugins.BinaryQuery{BuildID: query.BuildId, Path: string(query.Path), NeedsCode: query.NeedsCode})
	return wire.EncodeBinary(found), err
}

// handles are the inputs that a plugin has open, by the numbers that it chose.
type handles struct{ open sync.Map }

type handle struct {
	lock   sync.Mutex
	reader io.ReadCloser
	// err waits until the bytes before it are delivered.
	err error
}

// read returns the next bytes, and none at the end.
func (hs *handles) read(number uint64, input plugins.Input) ([]byte, error) {
	value, _ := hs.open.LoadOrStore(number, &handle{})
	h := value.(*handle)
	h.lock.Lock()
	defer h.lock.Unlock()
	if h.reader == nil && h.err == nil {
		h.reader, h.err = input.Open()
	}
	data, size := make([]byte, wire.DataSize), 0
	for size < len(data) && h.err == nil {
		var n int
		n, h.err = h.reader.Read(data[size:])
		size += n
	}
	if size > 0 || h.err == io.EOF {
		return data[:size], nil
	}
	return nil, h.err
}

func (hs *handles) close(number uint64) {
	if value, found := hs.open.LoadAndDelete(number); found {
		h := value.(*handle)
		h.lock.Lock()
		defer h.lock.Unlock()
		if h.reader != nil {
			h.reader.Close()
		}
		h.err = errors.New("the input is closed")
	}
}

// closeAll does not wait, because a read of a pipe may never return.
func (hs *handles) closeAll() {
	hs.open.Range(func(number, _ any) bool {
		go hs.close(number.(uint64))
		return true
	})
}
