package serve

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/profconv/profconv/internal/harness"
	"github.com/profconv/profconv/internal/protocol/mapcodec"
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/internal/protocol/wire"
	"github.com/profconv/profconv/plugins"
	"github.com/profconv/profconv/symbolmap"
)

// progressInterval keeps a plugin that reports from its inner loop from flooding the connection.
const progressInterval = 50 * time.Millisecond

// call is one Run.
type call struct {
	stream wire.PluginStream

	sending  sync.Mutex
	finished bool
	// takesExtras says that the host knows more than version 1 did.
	takesExtras bool
	// further holds the *bufio.Writer of each further output, by path.
	further sync.Map

	lastProgress atomic.Pointer[time.Time]
	lastID       atomic.Uint64
	// waiting holds a chan *pluginpb.Reply for the id of each unanswered request.
	waiting sync.Map
	layouts sync.Map
	// hungUp is closed when no more replies can come.
	hungUp chan struct{}
}

func newCall(stream wire.PluginStream) *call {
	return &call{stream: stream, hungUp: make(chan struct{})}
}

var errEnded = errors.New("the call has ended")

func (c *call) send(message *pluginpb.FromPlugin) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	if c.finished {
		return errEnded
	}
	c.finished = message.GetDone() != nil
	return c.stream.Send(message)
}

func (c *call) finish(err error) error {
	return c.send(&pluginpb.FromPlugin{What: &pluginpb.FromPlugin_Done{Done: &pluginpb.Done{Failure: wire.EncodeError(err)}}})
}

func (c *call) run(p plugins.Plugin, start *pluginpb.Start) (err error) {
	ctx, env := c.stream.Context(), wire.DecodeEnv(start)
	env.Report, env.Locate = c.report, c.locate
	if c.takesExtras = start.TakesExtras; c.takesExtras {
		env.Create = c.createFurther
	}
	if start.MaySetAside {
		env.SetAside = c.setAside
	}
	// A host of version 1 has not asked before, and knows no needs.
	early := *env
	early.Locate, early.Create = nil, nil
	refusal := harness.Check(&p, early, plugins.Role(start.Role))
	if start.OnlyCheck {
		return refusal
	}
	var m *symbolmap.Map
	if start.Role != pluginpb.Start_READ {
		if m, err = c.receiveMap(); err != nil {
			return err
		}
	}
	if refusal == nil && start.Role == pluginpb.Start_TRANSFORM {
		refusal = harness.Admit(&p, m.Parts())
	}
	if refusal != nil {
		return refusal
	}
	defer func() { err = cmp.Or(err, c.flushFurther()) }()
	go c.deliverReplies()
	switch {
	case start.Role == pluginpb.Start_READ && p.Read != nil:
		m, err = p.Read(ctx, env, c.inputs(start.Inputs))
	case start.Role == pluginpb.Start_TRANSFORM && p.Transform != nil:
		err = p.Transform(ctx, env, m)
	case start.Role == pluginpb.Start_WRITE && p.Write != nil:
		w := bufio.NewWriterSize(output{call: c}, wire.DataSize)
		if err := p.Write(ctx, env, m, w); err != nil {
			return err
		}
		return w.Flush()
	default:
		return fmt.Errorf("%s has no role %v", p.Name, start.Role)
	}
	if err != nil || m == nil {
		return err
	}
	harness.Finalize(m, env)
	return mapcodec.Encode(m, func(chunk *pluginpb.Chunk) error {
		return c.send(&pluginpb.FromPlugin{What: &pluginpb.FromPlugin_Chunk{Chunk: chunk}})
	})
}

func (c *call) receiveMap() (*symbolmap.Map, error) {
	var decoder mapcodec.Decoder
	for {
		message, err := c.stream.Recv()
		if err != nil {
			return nil, err
		}
		if message.GetEndOfMap() != nil {
			return decoder.Trusted(), nil
		}
		if message.GetChunk() == nil {
			return nil, errors.New("the host sent something else before the end of the map")
		}
		if err := decoder.Add(message.GetChunk()); err != nil {
			return nil, err
		}
	}
}

func (c *call) report(m plugins.Message) {
	if m.Kind > plugins.DamagedMessage && !c.takesExtras {
		return
	}
	if m.Kind == plugins.ProgressMessage && (m.Total == 0 || m.Count < m.Total) {
		if last := c.lastProgress.Load(); last != nil && time.Since(*last) < progressInterval {
			return
		}
		c.lastProgress.Store(new(time.Now()))
	}
	// If the stream is broken, the call fails as a whole.
	_ = c.send(&pluginpb.FromPlugin{What: &pluginpb.FromPlugin_Message{Message: wire.EncodeMessage(m)}})
}

// ask sends a request and waits for its reply.
func (c *call) ask(ctx context.Context, request *pluginpb.Request) (*pluginpb.Reply, error) {
	request.Id = c.lastID.Add(1)
	answer := make(chan *pluginpb.Reply, 1)
	c.waiting.Store(request.Id, answer)
	defer c.waiting.Delete(request.Id)
	if err := c.send(&pluginpb.FromPlugin{What: &pluginpb.FromPlugin_Request{Request: request}}); err != nil {
		return nil, err
	}
	select {
	case reply := <-answer:
		return reply, wire.DecodeError(reply.Failure)
	case <-c.hungUp:
		return nil, context.Canceled
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (c *call) deliverReplies() {
	defer close(c.hungUp)
	for {
		message, err := c.stream.Recv()
		if err != nil {
			return
		}
		if answer, found := c.waiting.LoadAndDelete(message.GetReply().GetId()); found {
			answer.(chan *pluginpb.Reply) <- message.GetReply()
		}
	}
}

func (c *call) locate(ctx context.Context, query plugins.BinaryQuery) (plugins.Binary, error) {
	reply, err := c.ask(ctx, &pluginpb.Request{What: &pluginpb.Request_FindBinary{
		FindBinary: &pluginpb.FindBinary{BuildId: query.BuildID, Path: []byte(query.Path), NeedsCode: query.NeedsCode},
	}})
	found := wire.DecodeBinary(reply.GetBinary())
	// Answers are compared with ==, so equal layouts share a pointer.
	shared, _ := c.layouts.LoadOrStore(fmt.Sprint(found.Layout), found.Layout)
	found.Layout = shared.(*plugins.Layout)
	return found, err
}

func (c *call) setAside(input plugins.Input) {
	// If the stream is broken, the call fails as a whole.
	_ = c.send(&pluginpb.FromPlugin{What: &pluginpb.FromPlugin_Message{Message: &pluginpb.Message{Kind: pluginpb.Message_SET_ASIDE, Key: []byte(input.Name)}}})
}

// createFurther leaves it to the host to end the call if the file may not be written.
func (c *call) createFurther(path string) (io.Writer, error) {
	out := output{c, path}
	w := bufio.NewWriterSize(out, wire.DataSize)
	if _, again := c.further.LoadOrStore(path, w); again || path == "" {
		return nil, plugins.Usagef("the further output %q is empty or named twice; give each a name of its own", path)
	}
	return w, out.send(nil)
}

func (c *call) flushFurther() (err error) {
	for _, w := range c.further.Range {
		err = cmp.Or(err, w.(*bufio.Writer).Flush())
	}
	return err
}

// output is the main one, or with a path a further one.
type output struct {
	call *call
	path string
}

func (o output) send(data []byte) error {
	if o.path == "" {
		return o.call.send(&pluginpb.FromPlugin{What: &pluginpb.FromPlugin_Output{Output: data}})
	}
	return o.call.send(&pluginpb.FromPlugin{What: &pluginpb.FromPlugin_FurtherOutput{FurtherOutput: &pluginpb.FurtherOutput{Path: []byte(o.path), Data: data}}})
}

func (o output) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, wire.DataSize) {
		if err := o.send(piece); err != nil {
			return written, err
		}
		written += len(piece)
	}
	return written, nil
}
