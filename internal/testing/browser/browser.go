// Package browser drives a headless Chromium over a pipe, for the tests and the benchmark of the page.
package browser

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// Program is looked for on the path.
const Program = "chromium"

// patience only guards against a hang.
const patience = 3 * time.Minute

// Browser has one tab. It is for one goroutine.
type Browser struct {
	// Problems are the exceptions, errors and requests for other files of the page that is open.
	Problems []string

	process       *exec.Cmd
	profile       string
	log           bytes.Buffer
	send, receive *os.File
	replies       *bufio.Reader
	session       string
	calls, opened int
}

// Start starts a browser that can reach no host.
func Start() (b *Browser, err error) {
	b = &Browser{}
	if b.profile, err = os.MkdirTemp("", "browser"); err != nil {
		return nil, err
	}
	b.process = exec.Command(Program, "--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-extensions", "--disable-dev-shm-usage",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir="+b.profile, "about:blank")
	if os.Geteuid() == 0 {
		b.process.Args = append(b.process.Args, "--no-sandbox") // which does not start for root, as in a container
	}
	if err = b.start(); err == nil {
		err = b.attach()
	}
	if err != nil {
		b.Close()
		return nil, fmt.Errorf("%s: %w\n%s", Program, err, &b.log)
	}
	return b, nil
}

func (b *Browser) start() (err error) {
	var in, out *os.File
	if in, b.send, err = os.Pipe(); err != nil {
		return err
	}
	defer in.Close()
	if b.receive, out, err = os.Pipe(); err != nil {
		return err
	}
	defer out.Close()
	b.replies = bufio.NewReader(b.receive)
	b.process.ExtraFiles, b.process.Stderr, b.process.WaitDelay = []*os.File{in, out}, &b.log, time.Second
	return b.process.Start()
}

type object = map[string]any

func (b *Browser) attach() error {
	var tab struct{ TargetID, SessionID string }
	if err := b.call("Target.createTarget", object{"url": "about:blank"}, &tab); err != nil {
		return err
	}
	if err := b.call("Target.attachToTarget", object{"targetId": tab.TargetID, "flatten": true}, &tab); err != nil {
		return err
	}
	b.session = tab.SessionID
	return errors.Join(b.call("Runtime.enable", nil, nil), b.call("Log.enable", nil, nil), b.call("Network.enable", nil, nil),
		b.call("Emulation.setFocusEmulationEnabled", object{"enabled": true}, nil), b.Resize(1280, 800))
}

// Close ends the browser, which leaves when its pipe closes.
func (b *Browser) Close() {
	b.send.Close()
	b.receive.Close()
	if b.process.Process != nil {
		stuck := time.AfterFunc(patience/10, func() { _ = b.process.Process.Kill() })
		_ = b.process.Wait() // its status says nothing about the page
		stuck.Stop()
	}
	_ = os.RemoveAll(b.profile)
}

func (b *Browser) call(method string, params object, result any) error {
	b.calls++
	request, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  object `json:"params,omitempty"`
	}{b.calls, b.session, method, params})
	if err == nil {
		_, err = b.send.Write(append(request, 0))
	}
	if err == nil {
		err = b.receive.SetReadDeadline(time.Now().Add(patience))
	}
	for err == nil {
		var text []byte
		var reply struct {
			ID                    int
			Method                string
			Params, Result, Error json.RawMessage
		}
		if text, err = b.replies.ReadBytes(0); err == nil {
			err = json.Unmarshal(text[:len(text)-1], &reply)
		}
		switch {
		case err != nil:
		case reply.ID != b.calls:
			b.notice(reply.Method, reply.Params)
		case reply.Error != nil:
			return fmt.Errorf("%s: %w: %s", method, errRefused, reply.Error)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(reply.Result, result)
		}
	}
	return fmt.Errorf("%s: %w", method, err)
}

var errRefused = errors.New("refused")

func (b *Browser) notice(method string, params json.RawMessage) {
	var event struct {
		Type  string
		Entry struct{ Level string }
	}
	_ = json.Unmarshal(params, &event) // other events have other fields
	if method == "Runtime.exceptionThrown" || event.Entry.Level == "error" || method == "Network.requestWillBeSent" && event.Type != "Document" {
		b.Problems = append(b.Problems, string(params))
	}
}

// Open loads a file anew, with a fragment such as #zoom=main or none, and waits for its scripts to have run.
func (b *Browser) Open(path, fragment string) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	b.opened, b.Problems = b.opened+1, nil
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: fmt.Sprint(b.opened)}
	if err := b.call("Page.navigate", object{"url": address.String() + fragment}, nil); err != nil {
		return err
	}
	return b.Wait(fmt.Sprintf(`location.search === "?%d" && document.readyState === "complete"`, b.opened))
}

// Eval runs a script, waits for its value if that is a promise, and decodes it into result unless that is nil.
func (b *Browser) Eval(script string, result any) error {
	var reply struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	switch err := b.call("Runtime.evaluate", object{"expression": script, "awaitPromise": true, "returnByValue": true}, &reply); {
	case err != nil:
		return err
	case reply.ExceptionDetails != nil:
		return fmt.Errorf("%s: %s", script, reply.ExceptionDetails)
	case result == nil:
		return nil
	}
	return json.Unmarshal(reply.Result.Value, result)
}

// Wait returns once an expression is true. A script is refused while one page gives way to the next.
func (b *Browser) Wait(condition string) error {
	for end := time.Now().Add(patience); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		var met bool
		if err := b.Eval("Boolean("+condition+")", &met); met || err != nil && !errors.Is(err, errRefused) {
			return err
		}
	}
	return fmt.Errorf("it never became true that %s", condition)
}

// Work returns the seconds of CPU time that the page's own thread has used in the course of do.
// It means nothing if do opens another page.
func (b *Browser) Work(do func() error) (float64, error) {
	var times [2]float64
	read := func(time *float64) error {
		var reply struct {
			Metrics []struct {
				Name  string
				Value float64
			}
		}
		err := b.call("Performance.getMetrics", nil, &reply)
		for _, metric := range reply.Metrics {
			if metric.Name == "ThreadTime" {
				*time = metric.Value
			}
		}
		return err
	}
	err := errors.Join(b.call("Performance.enable", nil, nil), read(&times[0]), do(), read(&times[1]))
	return times[1] - times[0], err
}

// Press strikes a key, such as a, Enter or ArrowDown.
func (b *Browser) Press(key string) error {
	codes := map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
	text := map[string]string{"Enter": "\r"}[key]
	if codes[key] == 0 {
		text = key
	}
	return errors.Join(b.call("Input.dispatchKeyEvent", object{"type": "keyDown", "key": key, "text": text, "windowsVirtualKeyCode": codes[key]}, nil),
		b.call("Input.dispatchKeyEvent", object{"type": "keyUp", "key": key, "windowsVirtualKeyCode": codes[key]}, nil))
}

// Resize sets the size of the window in pixels.
func (b *Browser) Resize(width, height int) error {
	return b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// Prefer sets the system's colours, to light or dark.
func (b *Browser) Prefer(colours string) error {
	return b.call("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": colours}}}, nil)
}

// Screenshot writes what the window shows as a PNG file.
func (b *Browser) Screenshot(path string) error {
	var picture struct{ Data []byte }
	if err := b.call("Page.captureScreenshot", nil, &picture); err != nil {
		return err
	}
	return os.WriteFile(path, picture.Data, 0o666)
}
