package wire

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/profconv/profconv/internal/parallel"
	"github.com/profconv/profconv/internal/protocol/pluginpb"
	"github.com/profconv/profconv/plugins"
)

// EncodeEnv returns the start of a call with the data of env in it.
func EncodeEnv(env *plugins.Env) *pluginpb.Start {
	start := &pluginpb.Start{
		Options: map[string][]byte{}, Jobs: uint32(max(env.Jobs, 0)), SkipDamaged: env.SkipDamaged, Inspecting: env.Inspecting,
		MaySetAside: env.SetAside != nil,
		Compiler:    &pluginpb.Compiler{Family: env.For.Family, Major: uint32(env.For.Major), Minor: uint32(env.For.Minor), Llvm: uint32(env.For.LLVM)},
	}
	for name, value := range env.Options {
		start.Options[name] = []byte(value)
	}
	for _, path := range env.Binaries {
		start.Binaries = append(start.Binaries, []byte(path))
	}
	return start
}

// DecodeEnv returns the environment of a call without its functions.
func DecodeEnv(start *pluginpb.Start) *plugins.Env {
	compiler := start.Compiler
	env := &plugins.Env{
		Options: plugins.Values{}, Jobs: int(start.Jobs), SkipDamaged: start.SkipDamaged, Inspecting: start.Inspecting,
		For: plugins.Compiler{Family: compiler.GetFamily(), Major: int(compiler.GetMajor()), Minor: int(compiler.GetMinor()), LLVM: int(compiler.GetLlvm())},
	}
	for name, value := range start.Options {
		env.Options[name] = string(value)
	}
	for _, path := range start.Binaries {
		env.Binaries = append(env.Binaries, string(path))
	}
	return env
}

// EncodeMessage translates a message.
func EncodeMessage(m plugins.Message) *pluginpb.Message {
	return &pluginpb.Message{
		Kind: pluginpb.Message_Kind(m.Kind), Key: []byte(m.Key), Text: []byte(m.Text), Count: m.Count, Total: m.Total,
		Cause: []byte(m.Cause), Remedy: encodeRemedy(m.Remedy),
	}
}

// DecodeMessage translates a message.
func DecodeMessage(m *pluginpb.Message) (plugins.Message, error) {
	switch {
	case m.Kind < 0 || m.Kind > pluginpb.Message_DETAIL:
		return plugins.Message{}, fmt.Errorf("a message has the unknown kind %d", m.Kind)
	case m.Kind == pluginpb.Message_DETAIL && !json.Valid(m.Text):
		return plugins.Message{}, fmt.Errorf("the detail %q is not JSON", m.Key)
	}
	return plugins.Message{
		Kind: plugins.MessageKind(m.Kind), Key: string(m.Key), Text: string(m.Text), Count: m.Count, Total: m.Total,
		Cause: string(m.Cause), Remedy: decodeRemedy(m.Remedy),
	}, nil
}

func encodeRemedy(r plugins.Remedy) *pluginpb.Remedy {
	if r == (plugins.Remedy{}) {
		return nil
	}
	return &pluginpb.Remedy{Setting: []byte(r.Setting), Value: []byte(r.Value), Text: []byte(r.Text)}
}

func decodeRemedy(r *pluginpb.Remedy) plugins.Remedy {
	return plugins.Remedy{Setting: string(r.GetSetting()), Value: string(r.GetValue()), Text: string(r.GetText())}
}

// sentinel returns the error that a failure of that kind matches, or nil.
func sentinel(kind pluginpb.Failure_Kind) error {
	switch kind {
	case pluginpb.Failure_USAGE:
		return plugins.ErrUsage
	case pluginpb.Failure_NO_BINARY:
		return plugins.ErrNoBinary
	case pluginpb.Failure_BUG:
		return parallel.ErrInternal
	}
	return nil
}

// EncodeError translates an error, which may be nil.
func EncodeError(err error) *pluginpb.Failure {
	if err == nil {
		return nil
	}
	remedy, _ := errors.AsType[plugins.Remedy](err)
	failure := &pluginpb.Failure{Text: []byte(err.Error()), Remedy: encodeRemedy(remedy)}
	for kind := pluginpb.Failure_USAGE; kind <= pluginpb.Failure_BUG; kind++ {
		if errors.Is(err, sentinel(kind)) {
			failure.Kind = kind
		}
	}
	return failure
}

// DecodeError translates a failure, which may be nil. The error matches the sentinel that the original did, and has its remedy.
func DecodeError(failure *pluginpb.Failure) error {
	if failure == nil {
		return nil
	}
	e := &remoteError{text: string(failure.Text)}
	if err := sentinel(failure.Kind); err != nil {
		e.wrapped = append(e.wrapped, err)
	}
	if failure.Remedy != nil {
		e.wrapped = append(e.wrapped, decodeRemedy(failure.Remedy))
	}
	return e
}

type remoteError struct {
	text    string
	wrapped []error
}

func (e *remoteError) Error() string   { return e.text }
func (e *remoteError) Unwrap() []error { return e.wrapped }
