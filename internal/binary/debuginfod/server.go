package debuginfod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// leastProgress is what a server must send within each DEBUGINFOD_TIMEOUT, as for elfutils.
	leastProgress = 100 << 10
	// maxStalls keeps a dead server from costing a timeout for every library of a recording.
	maxStalls    = 2
	maxRedirects = 10
)

var errAbsent = errors.New("the server does not have the file")

type server struct {
	address *url.URL
	stalls  atomic.Int32
}

// open starts a download.
func (c *Client) open(ctx context.Context, s *server, id string, kind Kind) (io.ReadCloser, error) {
	address := s.address.JoinPath("buildid", id, string(kind))
	if address.Scheme == "file" {
		return openFile(address.Path)
	}
	if s.stalls.Load() >= maxStalls {
		return nil, c.stallError()
	}
	t := c.watch(ctx, s)
	if err := t.start(address, c.headers); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func openFile(path string) (io.ReadCloser, error) {
	if drive := strings.TrimPrefix(path, "/"); filepath.VolumeName(drive) != "" {
		path = drive
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errAbsent
	case err == nil && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}

func (c *Client) stallError() error {
	return fmt.Errorf("it stalled for %v (DEBUGINFOD_TIMEOUT)", c.timeout)
}

// transfer is a download over HTTP that ends when the server is too slow.
type transfer struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	body   io.ReadCloser

	timeout          time.Duration
	stall, overtime  *time.Timer // nil without a limit
	sinceLastRestart int
}

func (c *Client) watch(ctx context.Context, s *server) *transfer {
	t := &transfer{timeout: c.timeout, body: http.NoBody}
	t.ctx, t.cancel = context.WithCancelCause(ctx)
	if c.timeout > 0 {
		t.stall = time.AfterFunc(c.timeout, func() {
			s.stalls.Add(1)
			t.cancel(c.stallError())
		})
	}
	if c.maxTime > 0 {
		t.overtime = time.AfterFunc(c.maxTime, func() { t.cancel(fmt.Errorf("it took more than %v (DEBUGINFOD_MAXTIME)", c.maxTime)) })
	}
	return t
}

func (t *transfer) start(address *url.URL, headers http.Header) error {
	request, err := http.NewRequestWithContext(t.ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return t.explain(err)
	}
	request.Header.Set("User-Agent", "profconv")
	maps.Copy(request.Header, headers)
	client := http.Client{CheckRedirect: func(next *http.Request, past []*http.Request) error {
		if len(past) >= maxRedirects {
			return errors.New("it redirects without end")
		}
		// The user's headers may hold a token that is meant for this server alone.
		if next.URL.Host != address.Host || next.URL.Scheme != address.Scheme && next.URL.Scheme != "https" {
			for name := range headers {
				next.Header.Del(name)
			}
		}
		return nil
	}}
	response, err := client.Do(request)
	if err != nil {
		return t.explain(err)
	}
	t.body = response.Body
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusNotFound:
		return errAbsent
	}
	return fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
}

func (t *transfer) Read(p []byte) (int, error) {
	n, err := t.body.Read(p)
	if t.sinceLastRestart += n; t.sinceLastRestart >= leastProgress && t.stall != nil {
		t.sinceLastRestart = 0
		t.stall.Reset(t.timeout)
	}
	if err != nil && err != io.EOF {
		err = t.explain(err)
	}
	return n, err
}

// explain gives the limit that ended the transfer, or else the error without the address.
func (t *transfer) explain(err error) error {
	if cause := context.Cause(t.ctx); cause != nil {
		return cause
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}

func (t *transfer) Close() error {
	for _, timer := range []*time.Timer{t.stall, t.overtime} {
		if timer != nil {
			timer.Stop()
		}
	}
	defer t.cancel(nil)
	return t.body.Close()
}
