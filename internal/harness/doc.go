// Package harness calls a plugin: it parses options before the call, and checks the map and keeps the messages after it.
package harness
