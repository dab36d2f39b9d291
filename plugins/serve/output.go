package serve

import (
	"bufio"
	"io"
	"slices"

	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/internal/protocol/wire"
)

// mainOutput is an id that no request has.
const mainOutput = 0

// output returns a writer that flushOutputs empties.
func (c *call) output(id uint64) io.Writer {
	w := bufio.NewWriterSize(sender{c, id}, wire.DataSize)
	c.outputs.Store(id, w)
	return w
}

func (c *call) createOutput(path string) (io.Writer, error) {
	request := &pluginpb.Request{What: &pluginpb.Request_CreateOutput{CreateOutput: &pluginpb.CreateOutput{Path: []byte(path)}}}
	if _, err := c.ask(c.stream.Context(), request); err != nil {
		return nil, err
	}
	return c.output(request.Id), nil
}

func (c *call) flushOutputs() error {
	for _, w := range c.outputs.Range {
		if err := w.(*bufio.Writer).Flush(); err != nil {
			return err
		}
	}
	return nil
}

type sender struct {
	call *call
	id   uint64
}

func (s sender) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, wire.DataSize) {
		message := &pluginpb.FromPlugin{What: &pluginpb.FromPlugin_Output{Output: piece}}
		if s.id != mainOutput {
			message.What = &pluginpb.FromPlugin_FurtherOutput{FurtherOutput: &pluginpb.FurtherOutput{Id: s.id, Data: piece}}
		}
		if err := s.call.send(message); err != nil {
			return written, err
		}
		written += len(piece)
	}
	return written, nil
}
