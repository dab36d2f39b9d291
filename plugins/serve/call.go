package serve

import (
	"context"
	"errors"
	"fmt"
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
	stream  wire.PluginStream
	version int

	sending  sync.Mutex
	finished bool

	lastProgress atomic.Pointer[time.Time]
	lastID       atomic.Uint64
	// waiting holds a chan *pluginpb.Reply for the id of each unanswered request.
	waiting sync.Map
	layouts sync.Map
	// outputs holds the *bufio.Writer of each output by its id.
	outputs sync.Map
	// hungUp is closed when no more replies can come.
	hungUp chan struct{}
}

func newCall(stream wire.PluginStream, version int) *call {
	return &call{stream: stream, version: version, hungUp: make(chan struct{})}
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
	ctx, env := c.stream.Context(), c.env(start)
	m := &symbolmap.Map{}
	if start.Role != pluginpb.Start_READ && !start.Check {
		if m, err = c.receiveMap(env); err != nil {
			return err
		}
	}
	go c.deliverReplies()
	// A host of version 1 knows neither Check nor Needs.
	if start.Check || c.version == 1 {
		if err := harness.Check(&p, *env, plugins.Role(start.Role)); err != nil || start.Check {
			return err
		}
	}
	switch {
	case start.Role == pluginpb.Start_READ && p.Read != nil:
		m, err = p.Read(ctx, env, c.inputs(start.Inputs))
	case start.Role == pluginpb.Start_TRANSFORM && p.Transform != nil:
		if err = harness.Admit(&p, m.Parts()); err == nil {
			err = p.Transform(ctx, env, m)
		}
	case start.Role == pluginpb.Start_WRITE && p.Write != nil:
		m, err = nil, p.Write(ctx, env, m, c.output(mainOutput))
	default:
		return fmt.Errorf("%s has no role %v", p.Name, start.Role)
	}
	if err == nil {
		err = c.flushOutputs()
	}
	if err != nil || m == nil {
		return err
	}
	return c.sendMap(env, m)
}

func (c *call) env(start *pluginpb.Start) *plugins.Env {
	env := wire.DecodeEnv(start)
	env.Report, env.Locate = c.report, c.locate
	if c.version > 1 {
		env.Create = c.createOutput
	}
	if start.MaySetAside {
		env.SetAside = func(input plugins.Input) {
			// If the stream is broken, the call fails as a whole.
			_ = c.send(&pluginpb.FromPlugin{What: &pluginpb.FromPlugin_SetAside{SetAside: []byte(input.Name)}})
		}
	}
	return env
}

func (c *call) sendMap(env *plugins.Env, m *symbolmap.Map) error {
	send := func(chunk *pluginpb.Chunk) error {
		return c.send(&pluginpb.FromPlugin{What: &pluginpb.FromPlugin_Chunk{Chunk: chunk}})
	}
	if c.version > 1 {
		m.SettleWith(symbolmap.Choice{KeepAll: true})
		return mapcodec.Encode(m, send)
	}
	if extra := m.Parts() &^ mapcodec.Version1Parts; extra != 0 {
		return fmt.Errorf("this profconv speaks version 1 of the protocol, which cannot carry %s; use a newer profconv", extra)
	}
	harness.Finalize(m, env)
	return mapcodec.EncodeVersion1(m, send)
}

func (c *call) receiveMap(env *plugins.Env) (*symbolmap.Map, error) {
	var decoder mapcodec.Decoder
	for {
		message, err := c.stream.Recv()
		if err != nil {
			return nil, err
		}
		if message.GetEndOfMap() != nil {
			if decoder.Ignored() {
				env.Notef(mapcodec.IgnoredNote)
			}
			return decoder.Trusted(), nil
		}
		if message.GetChunk() == nil {
			return nil, errors.New("the host sent something else before the end of the map")
		}
		if err := decoder.Add(message.GetChunk()); errors.Is(err, mapcodec.ErrLater) {
			return nil, fmt.Errorf("%w; build the plugin with a newer profconv", err)
		} else if err != nil {
			return nil, err
		}
	}
}

func (c *call) report(m plugins.Message) {
	if m.Kind > plugins.DamagedMessage && c.version == 1 {
		return // it has no such kind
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
