package locate

import (
	"fmt"
	"strings"

	"github.com/profconv/profconv/internal/textio"
	"github.com/profconv/profconv/plugins"
)

func (s *search) sought() string {
	switch q := s.query; {
	case q.Path != "" && q.BuildID != "":
		return fmt.Sprintf("%s (build id %s)", q.Path, q.BuildID)
	case q.Path != "":
		return q.Path
	case q.BuildID != "":
		return "build id " + q.BuildID
	}
	return "the profiled program"
}

// notFound says what each place held, and which flags would add places.
func (s *search) notFound() error {
	var findings []string
	switch {
	case s.first != nil:
		findings = append(findings, s.first.path+" holds no code")
	case len(s.given) > 0:
		findings = append(findings, "--binary gives only "+s.given.String())
	}
	remedy := "give it with --binary"
	if len(s.ids()) > 0 {
		if len(s.directories) > 0 {
			findings = append(findings, "it is not under .build-id in "+textio.Some(s.directories))
		} else {
			remedy += ", its directory with --debug-file-directory"
		}
		findings = append(findings, s.rejected...)
		if s.client != nil {
			findings = append(findings, s.serverFindings()...)
		} else {
			remedy += ", or allow --debuginfod"
		}
	}
	if s.inPlace != "" {
		findings = append(findings, s.inPlace)
	}
	if s.cached != "" {
		findings = append(findings, "perf's copy "+s.cached)
	}
	return fmt.Errorf("%w: %s; %w", plugins.ErrNoBinary, strings.Join(append([]string{s.sought()}, findings...), "; "),
		plugins.Remedy{Setting: "binary", Text: remedy})
}

func (s *search) serverFindings() []string {
	servers := s.client.Servers()
	if len(servers) == 0 {
		return []string{"DEBUGINFOD_URLS names no server"}
	}
	return append([]string{"debuginfod did not get it from " + textio.Some(servers)}, s.failures...)
}
