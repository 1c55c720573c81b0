package wasmhost

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"

	"github.com/evenstep/evenstep/internal/abi"
)

type export int

const (
	callInitialize export = iota
	callVersion
	callReserve
	callDescribe
	callOpen
	callStep
	callSave
	callLoad
	callHash
	callEncode
	callDecode
)

var exportNames = [...]string{
	"_initialize", "evenstep_abi", "evenstep_reserve", "evenstep_describe", "evenstep_open", "evenstep_step",
	"evenstep_save", "evenstep_load", "evenstep_hash", "evenstep_encode", "evenstep_decode",
}

const (
	tank = 1 << 16 // units of fuel between two looks at the clock
	// No CPU burns fuel faster. Counting it ends a spin even under a test's
	// virtual clock, which stands still meanwhile.
	maxFuelPerNanosecond = 4
	maxText              = 1024 // bytes of a module's words in an error
	minReserve           = 4096
)

var errClosed = errors.New("wasmhost: the machine is closed")

// An instance is a running module. It belongs to one goroutine.
type instance struct {
	module    *Module
	ctx       context.Context // leads refuel back here
	running   api.Module
	functions [len(exportNames)]api.Function
	stack     [1]uint64
	at, room  uint32 // what the module has reserved for requests
	stopped   error

	limit   time.Duration
	began   time.Time
	burnt   int64
	printed firstWords
}

type instanceKey struct{}

// start returns an instance whose next call has what is left of OpenTimeout.
func (m *Module) start() (*instance, error) {
	in := &instance{module: m, limit: m.config.OpenTimeout, began: time.Now()}
	in.ctx = context.WithValue(context.Background(), instanceKey{}, in)
	// By default wazero gives no files or sockets, and a fake clock and fake randomness.
	config := wazero.NewModuleConfig().WithName("").WithStartFunctions().WithStderr(&in.printed)
	var err error
	if in.running, err = m.runtime.InstantiateModule(in.ctx, m.compiled, config); err != nil {
		return nil, fmt.Errorf("wasmhost: cannot start the module: %w", err)
	}
	if _, err := in.invoke(callInitialize, 0); err != nil {
		return nil, err
	}
	version, err := in.invoke(callVersion, 0)
	if err == nil && version != abi.Version {
		err = in.stop(fmt.Errorf("wasmhost: the module speaks version %d of the ABI, and this build knows up to %d; update Evenstep here", version, abi.Version))
	}
	return in, err
}

// begin starts the time limit anew.
func (in *instance) begin() { in.began, in.burnt, in.printed = time.Now(), 0, in.printed[:0] }

func refuel(ctx context.Context, stack []uint64) {
	in := ctx.Value(instanceKey{}).(*instance)
	in.burnt += tank - int64(api.DecodeI32(stack[0]))
	if time.Since(in.began) > in.limit || time.Duration((in.burnt-tank)/maxFuelPerNanosecond) > in.limit {
		panic(ErrTimeout) // how a host function ends a call; wazero returns it
	}
	stack[0] = tank
}

// call returns the reply, which is the module's memory and so valid until the next call.
func (in *instance) call(c export, request []byte) (_ []byte, err error) {
	if in.stopped != nil {
		return nil, in.stopped
	}
	if int64(len(request)) > in.module.config.MaxMemory {
		return nil, fmt.Errorf("wasmhost: %d bytes for %s are more than MaxMemory", len(request), exportNames[c])
	}
	size := uint32(len(request))
	if size > in.room {
		in.room = max(size+size/4, minReserve)
		if in.at, err = in.invoke(callReserve, in.room); err != nil {
			return nil, err
		}
	}
	memory := in.running.Memory()
	if !memory.Write(in.at, request) {
		return nil, in.malformed(callReserve, "it lies outside the module's memory")
	}
	at, err := in.invoke(c, size)
	if err != nil {
		return nil, err
	}
	header, ok := memory.Read(at, abi.ReplyHeader)
	var reply []byte
	if ok {
		reply, ok = memory.Read(at+abi.ReplyHeader, binary.LittleEndian.Uint32(header[4:]))
	}
	if !ok {
		return nil, in.malformed(c, "it lies outside the module's memory")
	}
	switch binary.LittleEndian.Uint32(header) {
	case abi.OK:
		return reply, nil
	case abi.Failed:
		return nil, errors.New(printable(reply))
	}
	return nil, in.malformed(c, "its status is unknown")
}

func (in *instance) invoke(c export, argument uint32) (uint32, error) {
	if in.functions[c] == nil {
		in.functions[c] = in.running.ExportedFunction(exportNames[c])
	}
	in.stack[0] = uint64(argument)
	err := in.functions[c].CallWithStack(in.ctx, in.stack[:])
	switch name := exportNames[c]; {
	case err == nil:
		return uint32(in.stack[0]), nil
	case errors.Is(err, ErrTimeout):
		err = fmt.Errorf("%w in %s, after %v", ErrTimeout, name, in.limit)
	case bytes.Contains(in.printed, []byte("fatal error: out of memory")):
		err = fmt.Errorf("%w in %s; MaxMemory is %d bytes", ErrMemory, name, in.module.config.MaxMemory)
	default:
		cause, _, _ := strings.Cut(err.Error(), "\n") // the rest is a trace without names
		if len(in.printed) > 0 {
			cause += "; it printed: " + printable(in.printed)
		}
		err = fmt.Errorf("%w in %s: %s", ErrCrashed, name, cause)
	}
	return 0, in.stop(err)
}

func (in *instance) malformed(c export, how string) error {
	return in.stop(fmt.Errorf("%w to %s: %s", ErrReply, exportNames[c], how))
}

// Close drops the whole instance, so it has no need of evenstep_close.
func (in *instance) Close() { _ = in.stop(errClosed) }

// stop frees the instance's memory, and returns the first reason to.
func (in *instance) stop(reason error) error {
	if in.stopped == nil {
		_ = in.running.Close(in.ctx) // it has no files that could fail to close
		in.stopped, in.running = reason, nil
		clear(in.functions[:])
	}
	return in.stopped
}

// firstWords keeps the start of what a module prints in one call.
type firstWords []byte

func (w *firstWords) Write(p []byte) (int, error) {
	*w = append(*w, p[:min(len(p), maxText-len(*w))]...)
	return len(p), nil
}

// printable makes a module's words fit for one line of a log.
func printable(text []byte) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(string(text[:min(len(text), maxText)]), "?"), func(r rune) bool { return !unicode.IsPrint(r) })
	return strings.Join(words, " ")
}
