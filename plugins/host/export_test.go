package host

import "time"

// WithLiveness returns a configuration with the default rules for a hang, but other times.
func WithLiveness(silent, idle time.Duration) Config {
	limits := Config{}.effectiveLimits()
	limits.work = limit{silent: silent, idle: idle}
	return Config{limits: &limits}
}

// WithWorkTimeout is Config.Timeout for calls alone, so that a busy machine does not fail the start.
func WithWorkTimeout(timeout time.Duration) Config {
	limits := Config{Timeout: timeout}.effectiveLimits()
	limits.brief.total = time.Minute
	return Config{limits: &limits}
}
