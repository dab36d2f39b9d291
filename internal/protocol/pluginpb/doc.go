// Package pluginpb holds the messages of plugins/plugin.proto.
package pluginpb

//go:generate go run ./generate ../../..
