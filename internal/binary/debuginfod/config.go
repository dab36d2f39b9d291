package debuginfod

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/profconv/profconv/internal/fileio"
	"github.com/profconv/profconv/internal/textio"
)

const defaultTimeoutSeconds = 90

// FromEnvironment returns a client that the DEBUGINFOD_ variables describe. It knows no server but theirs.
func FromEnvironment() (*Client, error) {
	c := &Client{}
	var err error
	if c.servers, err = parseServers(os.Getenv("DEBUGINFOD_URLS")); err != nil {
		return nil, err
	}
	if c.cache, err = cacheDirectory(); err != nil {
		return nil, err
	}
	if c.timeout, err = seconds("DEBUGINFOD_TIMEOUT", defaultTimeoutSeconds); err != nil {
		return nil, err
	}
	if c.maxTime, err = seconds("DEBUGINFOD_MAXTIME", 0); err != nil {
		return nil, err
	}
	if c.maxSize, err = number("DEBUGINFOD_MAXSIZE", 0); err != nil {
		return nil, err
	}
	if path := os.Getenv("DEBUGINFOD_HEADERS_FILE"); path != "" {
		if c.headers, err = readHeaders(path); err != nil {
			return nil, fmt.Errorf("DEBUGINFOD_HEADERS_FILE: %s: %w", path, err)
		}
	}
	return c, nil
}

func parseServers(list string) ([]*server, error) {
	var servers []*server
	seen := map[string]bool{}
	for i, word := range strings.Fields(list) {
		// Fedora puts words such as ima:enforcing between the addresses.
		if strings.HasPrefix(word, "ima:") || seen[word] {
			continue
		}
		seen[word] = true
		if !strings.Contains(word, "://") && !strings.HasPrefix(word, "file:") {
			word = "http://" + word
		}
		address, err := url.Parse(word)
		if err != nil || !usable(address) {
			// The word may hold a password, so it is not shown.
			return nil, fmt.Errorf("DEBUGINFOD_URLS: word %d is not an http, https or file address; list such addresses, with spaces between them", i+1)
		}
		servers = append(servers, &server{address: address})
	}
	return servers, nil
}

func usable(address *url.URL) bool {
	if address.Scheme == "file" {
		return address.Path != "" && (address.Host == "" || address.Host == "localhost")
	}
	return (address.Scheme == "http" || address.Scheme == "https") && address.Host != ""
}

// cacheDirectory follows elfutils on every system, so that debuggers share the files.
func cacheDirectory() (string, error) {
	if path := os.Getenv("DEBUGINFOD_CACHE_PATH"); path != "" {
		return path, nil
	}
	base := os.Getenv("XDG_CACHE_HOME")
	if home, err := os.UserHomeDir(); err == nil {
		old := filepath.Join(home, ".debuginfod_client_cache")
		if _, err := os.Stat(old); err == nil {
			return old, nil
		}
		base = cmp.Or(base, filepath.Join(home, ".cache"))
	}
	if base == "" {
		return "", errors.New("there is no home directory to keep downloads in; set DEBUGINFOD_CACHE_PATH")
	}
	return filepath.Join(base, "debuginfod_client"), nil
}

// number reads a limit. Zero stands for none, and so does a negative value.
func number(variable string, fallback int64) (int64, error) {
	text := strings.TrimSpace(os.Getenv(variable))
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fmt.Errorf("%s is %s; set it to a whole number", variable, textio.Excerpt(text))
	}
	return max(n, 0), nil
}

func seconds(variable string, fallback int64) (time.Duration, error) {
	const forever = 1 << 32 // more would overflow a duration
	n, err := number(variable, fallback)
	return time.Duration(min(n, forever)) * time.Second, err
}

func readHeaders(path string) (http.Header, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fileio.Cause(err)
	}
	defer f.Close()
	headers := http.Header{}
	lines := textio.NewScanner(f)
	for lines.Scan() {
		name, value, found := strings.Cut(strings.TrimSpace(string(lines.Line())), ":")
		if !found || name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, lines.Errorf("it is not a header; write NAME: VALUE")
		}
		headers.Add(name, strings.TrimSpace(value))
	}
	return headers, lines.Err()
}
