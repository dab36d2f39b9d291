package serve

import (
	"io"
	"os"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/plugins"
)

func (c *call) inputs(described []*pluginpb.Input) []plugins.Input {
	inputs := make([]plugins.Input, len(described))
	for i, in := range described {
		path := string(in.Path)
		inputs[i] = plugins.Input{Name: string(in.Name), Path: path, Size: int64(in.Size), Weight: in.Weight}
		inputs[i].Open = func() (io.ReadCloser, error) {
			if path == "" {
				return &stream{call: c, input: uint32(i), handle: c.lastID.Add(1)}, nil
			}
			f, err := os.Open(path)
			if err != nil {
				return nil, fileio.Cause(err)
			}
			return f, nil
		}
	}
	return inputs
}

// stream is an input that only the host can read.
type stream struct {
	call   *call
	input  uint32
	handle uint64
	unread []byte
	err    error
}

func (s *stream) ask(closing bool) (*pluginpb.Reply, error) {
	return s.call.ask(s.call.stream.Context(), &pluginpb.Request{What: &pluginpb.Request_ReadInput{
		ReadInput: &pluginpb.ReadInput{Input: s.input, Handle: s.handle, Close: closing},
	}})
}

func (s *stream) Read(p []byte) (int, error) {
	if len(s.unread) == 0 && s.err == nil {
		var reply *pluginpb.Reply
		reply, s.err = s.ask(false)
		if s.unread = reply.GetData(); len(s.unread) == 0 && s.err == nil {
			s.err = io.EOF
		}
	}
	if len(s.unread) == 0 {
		return 0, s.err
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *stream) Close() error {
	_, err := s.ask(true)
	return err
}
