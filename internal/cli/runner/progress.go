package runner

import (
	"io"
	"os"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/profconv/profconv/internal/textio"
)

// progressDelay keeps the bar away from quick runs.
const progressDelay = 500 * time.Millisecond

// progressBar shows the current stage on a terminal, and leaves nothing behind.
type progressBar struct {
	enabled   bool
	start     time.Time
	container *mpb.Progress
	bar       *mpb.Bar
	stage     string
}

func newProgressBar() *progressBar {
	return &progressBar{enabled: term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb", start: time.Now()}
}

func (p *progressBar) update(stage string, done, total uint64) {
	if !p.enabled || time.Since(p.start) < progressDelay {
		return
	}
	if p.container == nil {
		var terminal io.Writer = os.Stderr
		// mpb draws nothing on a terminal that has no size, as a serial line has none.
		if width, height, err := term.GetSize(int(os.Stderr.Fd())); err != nil || width == 0 || height == 0 {
			terminal = struct{ io.Writer }{os.Stderr}
		}
		p.container = mpb.New(mpb.WithOutput(terminal), mpb.WithAutoRefresh(), mpb.WithWidth(40))
	}
	if p.bar == nil || stage != p.stage {
		p.dropBar()
		name := mpb.PrependDecorators(decor.Name(textio.Printable(stage), decor.WCSyncSpaceR))
		if total == 0 {
			p.bar = p.container.AddSpinner(0, name)
		} else {
			p.bar = p.container.AddBar(0, name, mpb.AppendDecorators(decor.Percentage()))
		}
		p.stage = stage
	}
	if total > 0 {
		p.bar.SetTotal(int64(total), false)
		p.bar.SetCurrent(int64(done))
	}
}

func (p *progressBar) dropBar() {
	if p.bar != nil {
		p.bar.Abort(true)
	}
}

func (p *progressBar) close() {
	if p.container != nil {
		p.dropBar()
		p.container.Wait()
	}
}
